"""`probe` holds only code whose licence has been read, and that docs/notices.md names."""

import re
from fnmatch import fnmatch

from harness import BUILD, REPO

NOTICES = (REPO / "docs/notices.md").read_text()


def linked_objects():
    """The (archive, object) pairs that the linker took from the system."""
    link_map = (BUILD / "probe.map").read_text()
    return set(re.findall(r"(?<!\S)/\S*/([^/\s]+\.a)\((\S+)\.o\w*\)", link_map))


def named_in(heading):
    return set(re.findall(r"`([^`]+)`", NOTICES.split(heading + "\n")[1].split("\n#")[0]))


def test_every_linked_archive_is_in_the_notices():
    archives = {archive for archive, _ in linked_objects()}
    assert "libiberty.a" in archives
    assert archives - named_in("## Built into `probe` from the system's packages") == set()


def test_no_object_of_libiberty_is_linked_that_may_be_under_the_gpl_alone():
    """Its licence differs by file. Read the head of a new one before adding it to the notices."""
    objects = {name for archive, name in linked_objects() if archive == "libiberty.a"}
    assert "cp-demangle" in objects
    assert objects - named_in("### libiberty") == set()


def test_the_packages_copyright_file_has_the_holders_of_each_bundled_file():
    vendor = "runtime/reports/formats/html/vendor/"
    copyright = (REPO / "preload/packaging/debian/copyright").read_text()
    paragraphs = re.findall(r"^Files: (\S+)\n(.*?)\n\n", copyright, re.MULTILINE | re.DOTALL)
    libraries = (REPO / vendor / "LICENSES.txt").read_text().split("==== ")[1:]
    assert libraries
    for library in libraries:
        for name in library.splitlines()[0].split()[1:]:
            pattern, fields = [each for each in paragraphs if fnmatch(vendor + name, each[0])][-1]
            assert pattern != "*", name
            for holder in re.findall(r"^Copyright (?:\(c\) )?(\d.*)", library, re.MULTILINE):
                assert holder in fields, name
