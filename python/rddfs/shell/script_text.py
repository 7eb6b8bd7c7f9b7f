"""What a shell script's text shows of how it deals with statuses, where no trap can say.

The text is searched and not parsed, so wherever it is unclear the script is taken to have dealt
with the status.
"""

import re

_TEST = re.compile(rb"\|\||&&|(^|[\s;(])(if|elif|while|until|!)\s")
_TEST_ELSEWHERE = re.compile(rb"""
    \$\?                                        # a look at the last status
    | \(\s*\) | \bfunction\b                    # a function, whose caller may test it
    | ([})]|\b(done|fi|esac)\b).*(\|\||&&)      # a test of a group of commands
    | (\\|\||&&|\b(if|while|until))[ \t]*\n     # a command that goes on in the next line
    """, re.VERBOSE)
_WAITS_FOR_ONE = re.compile(rb"""\bwait[ \t]+[-$%"]""")


class ScriptText:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self.lines = source.split(b"\n")

    def lines_with(self, command: bytes) -> list[int]:
        mention = re.compile(rb"[^#]*(?<![\w.-])%b(?![\w.-])" % re.escape(command))
        return [number for number, line in enumerate(self.lines, 1) if mention.match(line)]

    def may_test(self, command: bytes) -> bool:
        numbers = self.lines_with(command)
        return (not numbers or bool(_TEST_ELSEWHERE.search(self._source))
                or any(_TEST.search(self.lines[number - 1]) for number in numbers))

    def may_test_job(self) -> bool:
        """A plain `wait` gives no job's status."""
        return bool(_WAITS_FOR_ONE.search(self._source)) and self.may_test(b"wait")
