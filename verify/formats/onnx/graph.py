"""The structure of a model: its opsets, inputs, attributes and the order of its nodes."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from onnx import (
    AttributeProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
    defs,
)

from verify.formats.onnx.model import FORMAT_OF, MOST_AXES
from verify.kernel.errors import InputError, quoted

_STANDARD_DOMAINS = ("", "ai.onnx")
_USUAL_TYPES = {"tensor(bool)": TensorProto.BOOL, "tensor(int64)": TensorProto.INT64}
_UNSUPPORTED_ATTRIBUTES = ("sparse_value", "value_string", "value_strings")


def domain_of(node: NodeProto) -> str:
    return "" if node.domain in _STANDARD_DOMAINS else str(node.domain)


def opset(model: ModelProto, domain: str) -> int:
    names = (domain,) if domain else _STANDARD_DOMAINS
    versions = {each.version for each in model.opset_import if each.domain in names}
    if not versions and 0 < model.ir_version < 3:
        return 1  # such files predate opsets
    if len(versions) != 1 or min(versions) < 1:
        raise InputError(f"the model must name one version of the {domain or 'standard'} opset")
    newest = defs.onnx_ml_opset_version() if domain else defs.onnx_opset_version()
    if (version := int(min(versions))) > newest:
        raise InputError(f"opset {version} needs a newer onnx: pip install --upgrade onnx")
    return version


def input_shape(value: ValueInfoProto) -> list[int]:
    """The declared shape, for a batch of one."""
    declared = value.type.tensor_type
    if declared.elem_type not in FORMAT_OF:
        raise InputError("expected a tensor of floats")
    sizes = [axis.dim_value for axis in declared.shape.dim]
    if (
        not declared.HasField("shape")
        or sum(size < 1 for size in sizes) > 1
        or len(sizes) > MOST_AXES
    ):
        raise InputError("the shape must be given, with a size for every axis but the batch")
    return [max(size, 1) for size in sizes]


def describe(index: int, node: NodeProto) -> str:
    domain = f" of the domain {quoted(node.domain)}" if domain_of(node) else ""
    name = node.name or next(iter(node.output), "")
    return f"node {index} ({quoted(name)}), operator {quoted(node.op_type)}{domain}"


def in_order(graph: GraphProto, given: Collection[str]) -> Iterator[tuple[int, NodeProto]]:
    """Each node after those that it reads, and otherwise as the file has them."""
    nodes = list(graph.node)
    made = {name for node in nodes for name in node.output if name and name not in given}
    missing = [made.intersection(node.input) for node in nodes]
    readers = defaultdict(list)
    for index, names in enumerate(missing):
        for name in names:
            readers[name].append(index)
    ready = [index for index, names in enumerate(missing) if not names]
    while ready:
        index = heapq.heappop(ready)
        yield index, nodes[index]
        for name in nodes[index].output:
            for reader in readers.pop(name, ()):
                missing[reader].remove(name)
                if not missing[reader]:
                    heapq.heappush(ready, reader)
    for index, names in enumerate(missing):
        if names:
            place = describe(index, nodes[index])
            raise InputError(f"{place}: {quoted(min(names, key=str))} comes from a cycle of nodes")


def result_codes(
    node: NodeProto, schema: Any, codes: Sequence[int | None], values: Mapping[str, Any]
) -> list[int]:
    """The element type of each output, from those of the operands and from the attributes."""
    if "to" in values:
        return [values["to"]]
    if node.op_type in ("Constant", "ConstantOfShape"):
        stored = [int(each.t.data_type) for each in node.attribute if each.name == "value"]
        is_whole = "value_int" in values or "value_ints" in values
        return stored or [TensorProto.INT64 if is_whole else TensorProto.FLOAT]
    if "classlabels_strings" in values and node.op_type != "ZipMap":
        return [TensorProto.STRING, TensorProto.FLOAT]
    given: dict[str, int] = {}
    for formal, code in zip(schema.inputs, codes):
        given.setdefault(formal.type_str, code or TensorProto.UNDEFINED)
    results = []
    for index in range(len(node.output)):
        formal = schema.outputs[min(index, len(schema.outputs) - 1)]
        allowed = (code for name, code in _USUAL_TYPES.items() if name in formal.types)
        results.append(given.get(formal.type_str) or next(allowed, TensorProto.FLOAT))
    return results


def attributes(node: NodeProto, schema: Any, version: int) -> dict[str, AttributeProto]:
    """Those given, and the defaults of the model's opset."""
    known, given = schema.attributes, {each.name: each for each in node.attribute}
    if len(given) < len(node.attribute):
        raise InputError("an attribute is given twice")
    for name, attribute in given.items():
        if name not in known or name in _UNSUPPORTED_ATTRIBUTES or attribute.ref_attr_name:
            raise InputError(f"the attribute {quoted(name)} is not read in opset {version}")
        if attribute.type != known[name].type.value:
            raise InputError(f"the attribute {name} must be of type {known[name].type.name}")
    for name, declared in known.items():
        if declared.required and name not in given:
            raise InputError(f"the attribute {name} is missing")
        # Clip's defaults, the ends of the range of floats, stand for no bound.
        if declared.default_value.type and node.op_type != "Clip":
            given.setdefault(name, declared.default_value)
    return given
