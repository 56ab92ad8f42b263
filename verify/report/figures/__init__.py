"""The pictures of a report: which there are, and how exact data becomes SVG."""
