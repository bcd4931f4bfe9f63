import pytest

from tcr_automl.memory import free_bytes

VERSION_2 = {"memory.max": "1000\n", "memory.current": "700\n", "memory.stat": "anon 500\ninactive_file 200\n"}
VERSION_1 = {
    "memory/memory.limit_in_bytes": "1000\n",
    "memory/memory.usage_in_bytes": "700\n",
    "memory/memory.stat": "inactive_file 5\ntotal_inactive_file 200\n",
}


def control_group(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content)
    return folder


@pytest.mark.parametrize("files", [VERSION_2, VERSION_1])
def test_a_quota_bounds_the_memory_and_cached_files_count_as_free(tmp_path, files):
    assert free_bytes(control_group(tmp_path, files)) == 500


@pytest.mark.parametrize(
    "files", [{}, VERSION_2 | {"memory.max": "max\n"}, VERSION_1 | {"memory/memory.limit_in_bytes": str(2**63)}]
)
def test_without_a_quota_the_machine_sets_the_bound(tmp_path, files):
    assert 1e6 < free_bytes(control_group(tmp_path, files)) < 1e14
