"""Call counts from valgrind's callgrind, which shares no code or method with libprobe."""
import collections
from pathlib import Path


def count_calls(sandbox, command, module):
    """Calls of each function of the modules whose file name starts with `module`."""
    profile = sandbox.folder / "callgrind.out"
    result = sandbox.run("valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}",
                         "--compress-strings=no", "--separate-recs=1", *command)
    assert result.status == 0, result.stderr

    counts, fields = collections.Counter(), {}
    for line in profile.read_text().splitlines():
        key, _, value = line.partition("=")
        if key in ("ob", "cob", "cfn"):
            fields[key] = value
        elif key == "calls":
            # A callee's module is given only when it is not the caller's.
            if Path(fields.pop("cob", fields["ob"])).name.startswith(module):
                counts[fields["cfn"]] += int(value.split()[0])
    return counts
