"""An MkDocs hook that turns `math` blocks into MathML, which browsers show without a script."""

import re

from latex2mathml.converter import convert

BLOCK = re.compile(r"^```math\n(.*?)\n```$", re.MULTILINE | re.DOTALL)


def on_page_markdown(markdown: str, **_: object) -> str:
    def typeset(block: re.Match[str]) -> str:
        formula = convert(block[1], display="block")
        return f'<div style="overflow: auto hidden; padding: 0.3em 0">{formula}</div>'

    return BLOCK.sub(typeset, markdown)
