"""The faults that can be planted in a file, and how to plant one in a running process."""

import ast
from collections import Counter
from pathlib import Path
from types import CodeType
from typing import NamedTuple

KERNEL = Path("verify/kernel")
SHOWN_CHARACTERS = 90


def both_ways(*pairs):
    return {one: other for pair in pairs for one, other in (pair, pair[::-1])}


OPPOSITES = both_ways(
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.And, ast.Or),
)
SWAPS = {op: (opposite,) for op, opposite in OPPOSITES.items()} | {
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.GtE),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.LtE),
}
FUNCTIONS = both_ways(("min", "max"), ("all", "any"), ("floor", "ceil"))
ATTRIBUTES = both_ways(("lower", "upper"), ("low", "high"), ("floor", "ceil"))


def altered(node, **changes):
    return type(node)(**dict(ast.iter_fields(node)) | changes)


def replacements(node):
    match node:
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                for swap in SWAPS[type(op)]:
                    yield altered(node, ops=[*ops[:index], swap(), *ops[index + 1 :]])
        case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.AugAssign(op=op):
            yield from (altered(node, op=swap()) for swap in SWAPS.get(type(op), ()))
        case (
            ast.UnaryOp(op=ast.Not() | ast.USub(), operand=operand)
            | ast.Call(func=ast.Name(id="abs"), args=[operand])
        ):
            yield operand
        case ast.Call(func=ast.Name(id=name)) if name in FUNCTIONS:
            yield altered(node, func=ast.Name(FUNCTIONS[name], ast.Load()))
        case ast.Attribute(attr=name, ctx=ast.Load()) if name in ATTRIBUTES:
            yield altered(node, attr=ATTRIBUTES[name])
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value)):
            yield ast.Constant(value + 1)
        case ast.Raise():
            yield ast.Pass()
        case ast.Expr(value=ast.Call(func=called)) if not ast.unparse(called).endswith("tick"):
            yield ast.Pass()  # a tick only lets the caller's clock interrupt


class Mutant(NamedTuple):
    name: str
    path: Path
    module: ast.Module
    function: ast.FunctionDef | ast.Lambda
    node: ast.AST
    replacement: ast.AST

    def plant(self, functions):
        """Give the loaded function the faulty code, so that every reference to it has the fault."""
        mutant = self

        class Planter(ast.NodeTransformer):
            def visit(self, node):
                if node is not mutant.node:
                    return self.generic_visit(node)
                if isinstance(mutant.replacement, ast.Pass):
                    # Left in but never run, so that the code keeps its free variables.
                    return ast.copy_location(ast.If(ast.Constant(False), [node], []), node)
                return ast.copy_location(mutant.replacement, node)

        Planter().visit(self.function)
        module = compile(ast.fix_missing_locations(self.module), str(self.path.resolve()), "exec")
        decorators = getattr(self.function, "decorator_list", ())
        line = min(node.lineno for node in (self.function, *decorators))
        place = module.co_filename, getattr(self.function, "name", "<lambda>"), line
        outer = next(code for code in codes_in(module) if place_of(code) == place)
        for code in codes_in(outer):  # its closures may have been made on import
            for function in functions[place_of(code)]:
                function.__code__ = code


def place_of(code):
    return code.co_filename, code.co_name, code.co_firstlineno


def codes_in(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def functions_in(scope, prefix=""):
    """The name, node and body of each function, and of each lambda in a table."""
    for node in ast.iter_child_nodes(scope):
        match node:
            case ast.FunctionDef():
                yield prefix + node.name, node, node.body
            case ast.Lambda():
                yield f"{prefix}lambda", node, [node.body]
            case ast.ClassDef():
                yield from functions_in(node, f"{prefix}{node.name}.")
            case _:
                yield from functions_in(node, prefix)


def faulty_line(lines, node, replacement):
    before = lines[node.lineno - 1][: node.col_offset].decode()
    after = lines[node.end_lineno - 1][node.end_col_offset :].decode().partition("  # ")[0]
    fault = ast.unparse(replacement)
    if isinstance(replacement, ast.Pass):
        fault = f"no {ast.unparse(node)}"
    return f"{before}«{fault[:SHOWN_CHARACTERS]}»{after}".strip()


def mutants_of(path):
    """A mutant is named by its faulty line, so the name lasts until that line is edited."""
    source = path.read_bytes()
    module, lines, seen = ast.parse(source), source.splitlines(), Counter()
    for scope, function, body in functions_in(module):
        for node in (node for statement in body for node in ast.walk(statement)):
            for replacement in replacements(node):
                name = f"{path.name}:{scope}: {faulty_line(lines, node, replacement)}"
                seen[name] += 1
                name += f" ({seen[name]})" * (seen[name] > 1)
                yield Mutant(name, path, module, function, node, replacement)
