"""Spoiling good input in small ways, which reaches far deeper into a reader than noise does."""

import json
import re
from xml.etree import ElementTree

TEXTS = ["", " ", "0", "-1", "1e999", "9" * 30, "9" * 5000, "²", "a" * 300, "\0", "\ud800", "é\n/%"]
TEXTS += [
    "!",
    "in:",
    ",",
    ":",
    "VCPU:0",
    "None",
    "host",
    "<or>",
    "= nan",
    "/",
    "/metadata",
    "(a*)*[",
]
VALUES = [*TEXTS, None, True, 0, -1, 2**31, 2**64, 10**400, 0.5, 1e308, float("nan"), float("inf")]
VALUES += [[], {}, [None], [[]], {"": None}, {"a": {}}]
MARKS = [
    *"\"'{}[]<>()=,:;&*!|#-+.%@?/\\\n\t ",
    "\r\n",
    "%00",
    "%ff",
    "nan",
    "inf",
    "1_0",
    "٣",
    "~x",
]


def mutated(rng, value, known=("",)):
    """The same JSON with one part replaced, dropped or renamed."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.08:
        return rng.choice(VALUES if rng.random() < 0.8 else known)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    chance = rng.random()
    if chance < 0.1:
        del value[key]
    elif chance < 0.2 and isinstance(value, dict):
        renamed = rng.choice([rng.choice(TEXTS + known), key + rng.choice(TEXTS)])
        value[renamed] = value.pop(key)
    else:
        value[key] = mutated(rng, value[key], known)
    return value


def damaged_text(rng, text):
    """The same text with a few words or marks replaced, added, dropped or repeated."""
    tokens = re.findall(r"\w+|\W", text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        start = rng.randrange(len(tokens) + 1)
        end = start + rng.choice([0, 0, 1, 1, 1, 1, 3, len(tokens)])
        new = rng.choice([TEXTS, TEXTS, MARKS, MARKS, tokens or [""], [""]])
        tokens[start:end] = [rng.choice(new)]
    return "".join(tokens)


def damaged_json(rng, text):
    if rng.random() < 0.15:
        return rng.choice([damaged_text(rng, text), "[" * 5000 + text + "]" * 5000])
    return json.dumps(mutated(rng, json.loads(text), re.findall(r"\w+", text) or [""]))


def damaged_xml(rng, text):
    """Most damage leaves it well formed: an element is dropped or doubled, or a value changed."""
    if rng.random() < 0.15:
        return damaged_text(rng, text)
    root = ElementTree.fromstring(text)
    pairs = [(parent, child) for parent in root.iter() for child in parent]
    for parent, child in rng.sample(pairs, rng.randint(1, 1 + len(pairs) // 100)):
        chance, value = rng.random(), rng.choice([*TEXTS, "1", "2", "3", "99", str(2**53 - 1)])
        if chance < 0.2:
            parent.remove(child)
        elif chance < 0.3:
            parent.append(child)
        elif chance < 0.8 and child.attrib:
            child.set(rng.choice(list(child.attrib)), value)
        else:
            child.text = value
    return ElementTree.tostring(root, encoding="unicode")
