"""Theorems as JSON. docs/certificates.md specifies it."""

from collections.abc import Sequence
from typing import NamedTuple

from verify.kernel import limits
from verify.kernel.errors import InputError, located, quoted
from verify.kernel.families.family import (
    OPEN,
    SIZES,
    Block,
    Ends,
    Error,
    Fold,
    Line,
    Lipschitz,
    Loop,
    Oracle,
    Parameter,
    Patchy,
    Piece,
    Size,
    Theorem,
    Unit,
    Use,
    slots,
)
from verify.kernel.fields import Json, choice, fields, integer, items, rational, text
from verify.kernel.formula import ZERO, Formula
from verify.kernel.norms import norm_named
from verify.kernel.parser import NAME, parse_formula
from verify.kernel.verdict import RELATIONS

FORMAT = 2
_SHAPES = ("tree", "chain")
_INFINITE = ("-inf", "inf")


def _write_ends(ends: Ends) -> list[str]:
    return [infinite if end is None else str(end) for end, infinite in zip(ends, _INFINITE)]


def _write_line(line: Line) -> Json:
    if isinstance(line, Unit):
        return {"let": line.name, "be": str(line.activation), "at": list(map(str, line.arguments))}
    written: Json = {"let": list(line.names), "at": list(map(str, line.arguments))}
    if isinstance(line, Loop):
        written |= {"index": line.index, "times": str(line.count)}
    if isinstance(line, Oracle):
        box = list(map(_write_ends, line.box))
        written |= {"any": line.label, "box": box}
        written["slopes" if isinstance(line, Lipschitz) else "within"] = str(line.within)
    if isinstance(line, Patchy):
        written["strips"] = [str(line.cells), str(line.width)]
    if isinstance(line, Fold):
        written |= {"fold": _SHAPES[line.is_chain], "count": str(line.count)}
    return {**written, "body": write_block(line.body)}


def write_block(block: Block) -> Json:
    return {
        "inputs": list(block.inputs),
        "lines": list(map(_write_line, block.lines)),
        "outputs": list(map(str, block.outputs)),
    } | ({} if block.layers is None else {"layers": list(block.layers)})


def write_theorem(theorem: Theorem) -> Json:
    parameters, subject, relation, bound = theorem
    claim: Json = {"formula": str(subject)}
    if isinstance(subject, Size):
        claim = {"size": subject.kind}
    elif isinstance(subject, Error):
        parts = [
            {"box": list(map(_write_ends, box)), "cuts": [list(map(str, cut)) for cut in cuts]}
            for box, cuts in subject.domain
        ]
        target = write_block(subject.target)
        claim = {
            "target": target if subject.target.lines else target["outputs"],
            "domain": {"variables": list(subject.network.inputs), "parts": parts},
            "norm": subject.norm,
        } | ({} if subject.output is None else {"output": subject.output})
    return {
        "generator": "netproof",
        "format": FORMAT,
        "parameters": [
            {
                "name": p.name,
                "whole": p.whole,
                "range": _write_ends((p.low, p.high)),
                "open": p.open,
            }
            for p in parameters
        ],
        "claim": {**claim, "relation": relation, "bound": str(bound)},
        **({"network": write_block(theorem.blocks[0])} if theorem.blocks else {}),
    }


def _formula(value: object, place: str, names: Sequence[str]) -> Formula:
    with located(place):
        return parse_formula(text(value, "formula"), set(names))


def _formulas(value: object, place: str, names: Sequence[str]) -> tuple[Formula, ...]:
    return tuple(_formula(each, place, names) for each in items(value, place))


def _ends(value: object, names: Sequence[str]) -> Ends:
    low, high = (
        None if end == infinite else _formula(end, "range", names)
        for end, infinite in zip(items(value, "range", 2), _INFINITE)
    )
    return low, high


def _new_names(values: object, taken: Sequence[str]) -> tuple[str, ...]:
    names = tuple(text(name, "name") for name in items(values, "names"))
    for place, name in enumerate(names):
        if (
            not NAME.fullmatch(name)
            or name[0] == "_"
            or name in ("pi", "inf", *taken, *names[:place])
        ):
            raise InputError(f"{quoted(name)} is no name, or names two things")
    return names


class _Around(NamedTuple):
    parameters: Sequence[str]
    indices: Sequence[str] = ()
    depth: int = 0


def _read_line(document: object, around: _Around, own: Sequence[str]) -> Line:
    fixed, taken = [*around.parameters, *around.indices], [*around.parameters, *own]
    names = [*fixed, *own]
    if isinstance(document, dict) and "be" in document:
        (name,) = _new_names([fields(document, "line", "let be at")["let"]], taken)
        arguments = _formulas(document["at"], name, names)
        return Unit(
            name, _formula(document["be"], name, [*fixed, *slots(len(arguments))]), arguments
        )
    extra = {
        "index": " index times",
        "fold": " fold count",
        "slopes": " any box slopes",
        "strips": " any box within strips",
        "any": " any box within",
    }
    more = next((v for k, v in extra.items() if isinstance(document, dict) and k in document), "")
    line = fields(document, "line", "let at body" + more)
    own, arguments = _new_names(line["let"], taken), _formulas(line["at"], "at", names)
    index = _new_names([line["index"]], around.parameters) if "index" in line else ()
    body = _read_block(
        line["body"], _Around(around.parameters, [*around.indices, *index], around.depth + 1)
    )
    if "fold" in line:
        if around.depth or (len(arguments), len(body.inputs), len(body.outputs), len(own)) != (
            1,
            2,
            1,
            1,
        ):
            raise InputError(
                "a fold is a line of the network itself, and joins two values into one"
            )
        is_chain = choice(line["fold"], "fold", _SHAPES) == "chain"
        return Fold(own, arguments, body, _formula(line["count"], "count", fixed), is_chain)
    if len(arguments) != len(body.inputs) or len(own) != len(body.outputs):
        raise InputError("a line needs an argument for each input, and a name for each output")
    if index:
        if len(own) > len(arguments):
            raise InputError("a loop needs a first value for each part of its state")
        return Loop(own, arguments, body, index[0], _formula(line["times"], "times", fixed))
    if "any" in line:
        box = tuple(_ends(each, fixed) for each in items(line["box"], "box", len(arguments)))
        within = _formula(line.get("within", line.get("slopes")), "within", fixed)
        shared = own, arguments, body, _new_names([line["any"]], ())[0], box, within
        if "strips" in line:
            cells, width = _formulas(items(line["strips"], "strips", 2), "strips", fixed)
            return Patchy(*shared, cells, width)
        if "slopes" in line and body.outputs != (ZERO,):
            raise InputError("a function with bounded slopes has the body 0")
        return Lipschitz(*shared) if "slopes" in line else Oracle(*shared)
    return Use(own, arguments, body)


def _read_block(document: object, around: _Around) -> Block:
    if around.depth > limits.LEMMA_DEPTH:
        raise InputError(f"blocks are nested more than {limits.LEMMA_DEPTH} deep")
    top = fields(document, "block", "inputs lines outputs", "layers")
    inputs, lines = _new_names(top["inputs"], around.parameters), []
    if len(items(top["lines"], "lines")) > limits.FAMILY_LINES:
        raise InputError(f"a family may have at most {limits.FAMILY_LINES} lines in a block")
    names = list(inputs)
    for entry in top["lines"]:
        lines.append(line := _read_line(entry, around, names))
        names += [line.name] if isinstance(line, Unit) else line.names
    names += [*around.parameters, *around.indices]
    if not (inputs and (outputs := _formulas(top["outputs"], "outputs", names))):
        raise InputError("a block needs an input and an output")
    if "layers" not in top:
        return Block(inputs, tuple(lines), outputs)
    layers = tuple(integer(n, "layers", 1, len(lines)) for n in items(top["layers"], "layers"))
    if sum(layers) != len(lines):
        raise InputError("each line must be in one layer")
    return Block(inputs, tuple(lines), outputs, layers)


def _read_error(claim: Json, network: Block, names: Sequence[str]) -> Error:
    fields(claim, "claim", "target domain norm relation bound", "output")
    size, target = len(network.inputs), claim["target"]
    if not isinstance(target, dict):
        target = {"inputs": list(network.inputs), "lines": [], "outputs": target}
    domain, pieces = fields(claim["domain"], "domain", "variables parts"), []
    for entry in items(domain["parts"], "domain.parts"):
        part = fields(entry, "domain.parts", "box", "cuts")
        cuts = (items(cut, "cuts", size + 1) for cut in items(part.get("cuts", []), "cuts"))
        box = tuple(_ends(each, names) for each in items(part["box"], "box", size))
        pieces.append(Piece(box, tuple(tuple(rational(c, "cuts") for c in cut) for cut in cuts)))
    last = len(network.outputs) - 1
    output = integer(claim["output"], "output", 0, last) if "output" in claim else None
    error = Error(
        network,
        _read_block(target, _Around(names)),
        tuple(pieces),
        text(claim["norm"], "norm"),
        output,
    )
    norm_named(error.norm)
    if not pieces or not domain["variables"] == list(network.inputs) == list(error.target.inputs):
        raise InputError("the network, the target and the domain need the same inputs")
    if error.folds and (
        size > 1
        or len(pieces) > 1
        or pieces[0].cuts
        or [*network.lines[-1:], *error.target.lines[-1:]] != error.folds
        or len({fold.count for fold in error.folds}) > 1
        or len(error.folds) != 2
    ):
        raise InputError(
            "the network and its target must each end in a fold, with one count and input"
        )
    if len(error.target.outputs) != (1 if output is not None else last + 1):
        raise InputError("there must be one target for each output")
    return error


def read_theorem(document: object) -> Theorem:
    top = fields(
        document, "certificate", "format parameters claim", "network verdict proof generator"
    )
    parameters, names = [], list[str]()
    for entry in items(top["parameters"], "parameters"):
        given = fields(entry, "parameter", "name whole range open")
        (name,), ends = _new_names([given["name"]], names), _ends(given["range"], names)
        parameters.append(
            Parameter(name, given["whole"] is True, *ends, choice(given["open"], "open", OPEN))
        )
        names.append(name)
    claim = fields(
        top["claim"], "claim", "relation bound", "formula size target domain norm output"
    )
    subject: Error | Size | Formula
    if "network" not in top:
        subject = _formula(
            fields(claim, "claim", "formula relation bound")["formula"], "claim", names
        )
    else:
        with located("network"):
            network = _read_block(top["network"], _Around(names))
        if "size" in claim:
            fields(claim, "claim", "size relation bound")
            subject = Size(network, choice(claim["size"], "size", SIZES))
        else:
            subject = _read_error(claim, network, names)
    relation = choice(claim["relation"], "claim.relation", RELATIONS)
    return Theorem(
        tuple(parameters), subject, relation, _formula(claim["bound"], "claim.bound", names)
    )
