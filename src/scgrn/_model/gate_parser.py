"""The parser of model notation, the inverse of `str(gate)`."""

import re

from scgrn._model.gates import EXTERNAL_NAME, NONE_NAME, Gate, GateInput, combine_gates

_OPERATOR_PATTERN = re.compile(r"\s*(and|or)\s*\(", re.IGNORECASE)
_INPUT_PATTERN = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^,()"]+?))\s*([+-])\s*(?=[,)]|$)')
_SEPARATOR_PATTERN = re.compile(r"\s*([,)])")


def _make_syntax_error(text: str, offset: int) -> ValueError:
    return ValueError(
        f"Cannot read the model {text!r} at character {offset + 1}. Write `gA+`, `and(gA+,gB-)` or "
        "`or(and(gA+,gB-),gC+)`, with double quotes around a name that contains a comma or a bracket."
    )


def _parse_expression(text: str, offset: int) -> tuple[Gate | GateInput, int]:
    """Return the input or gate that starts at `offset`, and the offset of its end."""
    if token := _INPUT_PATTERN.match(text, offset):
        quoted_name, plain_name, sign = token.groups()
        name = quoted_name.replace('""', '"') if quoted_name else plain_name
        return GateInput(name, 1 if sign == "+" else -1), token.end()
    if not (token := _OPERATOR_PATTERN.match(text, offset)):
        raise _make_syntax_error(text, offset)
    operator, parts = token[1].lower(), []
    while token[1] != ")":
        part, offset = _parse_expression(text, token.end())
        parts.append(part)
        if not (token := _SEPARATOR_PATTERN.match(text, offset)):
            raise _make_syntax_error(text, offset)
    return combine_gates(operator, parts), token.end()


def parse_gate(text: str) -> Gate:
    """Parse model notation, such as `or(and(gA+,gD-),gB+)`, `gA+`, `none` or `external`."""
    if (keyword := text.strip().lower()) in (NONE_NAME, EXTERNAL_NAME):
        return Gate(keyword)
    expression, end = _parse_expression(text, 0)
    if text[end:].strip():
        raise _make_syntax_error(text, end)
    gate = combine_gates("and", [expression])
    if len(set(gate.regulators)) < len(gate.regulators):
        raise ValueError(f"The model {text!r} names a regulator twice.")
    return gate
