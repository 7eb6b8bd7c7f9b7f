"""Python's copy of the protocol's numbers agrees with C's."""

import re
from pathlib import Path

import pytest

from rddfs.base import protocol
from rddfs.observe import observed

ENGINE = Path(__file__).parents[2] / "engine"


@pytest.mark.parametrize("python, header, name", [
    (protocol.Step, "base/protocol.h", "step_kind"),
    (protocol.Shuffle, "base/protocol.h", "shuffle_kind"),
    (protocol.Flag, "base/protocol.h", "step_flag"),
    (protocol.Storage, "base/protocol.h", "storage_level"),
    (protocol.Role, "base/protocol.h", "process_role"),
    (protocol.Message, "base/protocol.h", "message_type"),
    (protocol.Source, "reader/source_options.h", "source_format"),
    (observed.Access, "observe/access.h", "access_kind"),
    (observed.Place, "observe/access.h", "place"),
])
def test_both_languages_use_the_same_numbers(python, header, name):
    text = re.sub(r"/\*.*?\*/", "", (ENGINE / header).read_text(), flags=re.DOTALL)
    body = re.search(rf"enum {name} {{(.*?)}}", text, flags=re.DOTALL)[1]
    members = re.findall(r"[A-Z]+_(\w+)(?: = (\d+))?", body)

    numbers = {member: int(number or position) for position, (member, number) in enumerate(members)
               if member not in ("KINDS", "FORMATS")}
    assert numbers == {member.name: member.value for member in python}
