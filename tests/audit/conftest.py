from user_project import project, quick

__all__ = ["project", "quick"]
