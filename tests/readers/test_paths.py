"""Which files a path names."""

import os

import pytest
from submitted import Failure, Program

FILES = ["a.log", "b.log", "é.log", ".hidden.log", "_SUCCESS", "one, two.txt", "12:30 [x].txt",
         "{brace}.txt", "flat/2", "flat/10", "flat/_meta", "flat/.git/x", "x,y/in.log",
         "[1]/in.log", "tree/top.log", "tree/sub/mid.log", "tree/sub/deep/low.txt",
         "tree/_tmp/no.log"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """In a folder where each file holds its own name."""
    with Program(tmp_path_factory.mktemp("paths")) as program:
        folder = program.folder
        for name in FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(name)
        for name in "empty", "bad", "loop", "linked":
            (folder / name).mkdir()
        for name, target in [("bad/dangling", "nowhere"), ("bad/self", "self"), ("loop/up", "."),
                             ("linked/flat", "../flat"), ("linked/same", "flat"),
                             ("linked/cache", "../../cache")]:
            (folder / name).symlink_to(target)
        os.mkfifo(folder / "bad/fifo")
        (folder / "nothing").touch()
        yield program


@pytest.mark.parametrize("path, names", [
    ("flat", ["flat/10", "flat/2"]),
    ("./flat/", ["flat/10", "flat/2"]),
    ("fl*", ["flat/10", "flat/2"]),
    ("*.log", ["a.log", "b.log", "é.log"]),
    ("?.log", ["a.log", "b.log", "é.log"]),
    ("[^a].log", ["b.log", "é.log"]),
    ("{b,a,c}.log", ["a.log", "b.log"]),
    ("{a.*,{a,b}.log,flat/2}", ["a.log", "b.log", "flat/2"]),
    ("b.log,a.log,b.log", ["b.log", "a.log", "b.log"]),
    ("b.log,flat/{2,3},[a,].log", ["b.log", "flat/2", "a.log"]),
    (".h*", [".hidden.log"]),
    *((name, [name]) for name in ["_SUCCESS", "one, two.txt", "12:30 [x].txt", "{brace}.txt"]),
    ("one, two.txt,a.log", ["one, two.txt", "a.log"]),
    ("x,y/*.log", ["x,y/in.log"]),
    ("[1]/*.log", ["[1]/in.log"]),
    ("*/in.log", ["[1]/in.log", "x,y/in.log"]),
    ("tree/**", ["tree/sub/deep/low.txt", "tree/sub/mid.log", "tree/top.log"]),
    ("tree/**/*", ["tree/sub/deep/low.txt", "tree/sub/mid.log", "tree/top.log"]),
    ("tree/**/*.log", ["tree/sub/mid.log", "tree/top.log"]),
    ("tree/**.log", ["tree/sub/mid.log", "tree/top.log"]),
    ("linked/**", ["flat/10", "flat/2"]),
    ("linked/flat/../a.log", ["a.log"]),
    ("file://FOLDER/a.log,file:FOLDER/b.*,FOLDER/é.log", ["a.log", "b.log", "é.log"]),
])
def test_a_path_names_these_files_in_this_order(run, path, names):
    path = path.replace("FOLDER", str(run.folder))
    assert run("sc.textFile(path).collect()", path=path) == names


@pytest.mark.parametrize("path", ["empty", "nothing"])
def test_an_empty_file_or_folder_has_no_partitions(run, path):
    assert run("sc.textFile(path).getNumPartitions()", path=path) == 0


@pytest.mark.parametrize("path, message", [
    ("a.log,missing", "no such file or folder: missing"),
    ("a.log/x", "no such file or folder: a.log/x"),
    ("*.csv", r"no file matches \*.csv"),
    ("a.log,", "a comma too many"),
    ("tree", r"tree/sub is a folder.*/\*\*"),
    ("bad/dangling", "bad/dangling: it is a dangling link"),
    ("bad/f*", "bad/fifo: it is a FIFO"),
    ("/dev/null", "/dev/null: it is a FIFO, socket or device"),
    ("/proc/version", "does not tell its size"),
    ("bad/self", "bad/self: its links form a loop"),
    ("loop/**", "loop/up: its links form a loop"),
    ("linked/cache/x", "linked/cache/x: it leads into rddfs's own"),
    ("hdfs://cluster/logs", "--master"),
    ("{a,b}" * 30, "alternatives"),
])
def test_a_bad_path_is_named(run, path, message):
    with pytest.raises(Failure, match=message):
        run("sc.textFile(path).count()", path=path)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
def test_an_unreadable_file_is_named(run):
    name = run.save("text")
    (run.folder / name).chmod(0)
    with pytest.raises(Failure, match=f"cannot read {name}: Permission denied"):
        run("sc.textFile(name).count()", name=name)
