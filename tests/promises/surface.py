"""The public surface as data, and the ways in which one surface breaks another. Run it, and it prints the surface."""

import argparse
import inspect
import json
from importlib import import_module
from unittest import mock

import maxpool
from maxpool._cli.dispatch import _parser

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
PROTOCOLS = ("__enter__", "__exit__", "__call__", "_repr_html_", "_repr_png_", "__rich_console__")
# Changes of `nargs` after which one value is still taken.
WIDER = ((None, "?"), (None, "+"))


def describe():
    """An entry for each public name, and for each flag of each command."""
    surface = {}
    for module in map(import_module, ("maxpool", "maxpool.reference", "maxpool.nn")):
        for name in module.__all__:
            surface |= _entries(f"{module.__name__}.{name}", getattr(module, name))
    with maxpool.patch() as patch:
        surface |= _members("patch()", patch)
    with mock.patch("maxpool._torch.comparison.SECONDS", 0):
        surface |= _members("compare()", maxpool.compare(int))
    surface |= _members("preview()", maxpool.preview([[1.0]], 1))
    walk = maxpool.explain([[1]], 1)
    surface |= _members("explain()", walk) | _members("explain().steps[0]", walk.steps[0])
    return surface | flags("maxpool", _parser())


def _entries(name, value):
    if not inspect.isclass(value):
        return {name: signature(value) if callable(value) else {}}
    bases = [base.__name__ for base in value.__mro__[1:] if not base.__name__.startswith("_")]
    if issubclass(value, Exception):
        return {name: {"bases": bases}}
    return {name: signature(value) | {"bases": bases}, f"{name}.forward": signature(value.forward)}


def _members(owner, value):
    members = {name: getattr(value, name) for name in dir(value) if not name.startswith("_") or name in PROTOCOLS}
    return {f"{owner}.{name}": signature(member) if callable(member) else {} for name, member in members.items()}


def signature(function):
    """Each parameter as its name, its kind, and its default if it has one."""
    return {
        "parameters": [
            [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
            for each in inspect.signature(function).parameters.values()
        ]
    }


def flags(command, parser):
    """Options go by each of their spellings, and positional arguments by their place."""
    entries = {}
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        is_commands = isinstance(action, argparse._SubParsersAction)
        for spelling in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            entries[f"{command} {spelling}"] = {
                "command": command,
                "nargs": action.nargs,
                # Python's releases disagree on whether an argument that may be absent is required.
                "required": action.required and action.nargs != "*",
                "default": repr(action.default),
                "choices": action.choices and list(action.choices),
            }
        for name, subparser in action.choices.items() if is_commands else ():
            entries |= flags(f"{command} {name}", subparser)
    return entries


def breaks(released, today):
    """A line for each change that could stop a program written for `released`."""
    found = [f"{name} is gone" for name in released if name not in today]
    commands = {entry.get("command") for entry in released.values()}
    for name, entry in today.items():
        if name in released:
            found += [f"{name}: {fault}" for fault in _faults(released[name], entry)]
        elif entry.get("required") and entry["command"] in commands:
            found.append(f"{name} is new and required")
    return found


def _faults(old, new):
    if "parameters" in old:
        yield from _call_faults(old["parameters"], new["parameters"]) if "parameters" in new else ["cannot be called"]
    elif "parameters" in new and not old:
        yield "must now be called"
    yield from (f"is no longer a {base}" for base in old.get("bases", ()) if base not in new.get("bases", ()))
    if "command" in old:
        yield from _flag_faults(old, new)


def _call_faults(old, new):
    now = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if name not in now:
            yield f"{name} is gone"
            continue
        new_place, new_kind, new_default = now.pop(name)
        if new_kind != kind and (new_kind != "POSITIONAL_OR_KEYWORD" or kind in VARIADIC):
            yield f"{name} is passed in another way"
        elif kind in (*POSITIONAL, "VAR_POSITIONAL") and new_place != place:
            yield f"{name} has moved"
        if default not in (None, new_default):
            yield f"{name} has lost its default {default}"
    for name, (_, kind, default) in now.items():
        if default is None and kind not in VARIADIC:
            yield f"{name} is new and required"


def _flag_faults(old, new):
    if new["nargs"] != old["nargs"] and (old["nargs"], new["nargs"]) not in WIDER:
        yield "takes another number of values"
    if new["required"] and not old["required"]:
        yield "is now required"
    if new["default"] != old["default"] and not old["required"]:
        yield f"has lost its default {old['default']}"
    if new["choices"] and not (old["choices"] and set(old["choices"]) <= set(new["choices"])):
        yield "has fewer choices"


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in describe().items())
    print("{", ",\n".join(lines), "}", sep="\n")
