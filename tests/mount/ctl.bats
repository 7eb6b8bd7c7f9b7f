#!/usr/bin/env bats
# ctl/ as an ordinary folder, under the tools that people save scripts with.

load ../helpers

setup() {
    make_folders
    mount_rddfs
}

@test "echo, cp, install and mv each define a dataset, and rm removes it" {
    echo '"echoed"' >mnt/ctl/a.py
    echo '"copied"' >outside.py
    cp -p outside.py mnt/ctl/b.py
    install -m 600 outside.py mnt/ctl/c.py
    mv outside.py mnt/ctl/d.py
    assert_equal "$(cat mnt/{a,b,c,d})" $'echoed\ncopied\ncopied\ncopied'

    mv mnt/ctl/a.py mnt/ctl/b.py
    rm mnt/ctl/{c,d}.py
    assert_equal "$(echo mnt/*)" "mnt/b mnt/b.rdd mnt/ctl mnt/in mnt/sys"
    assert_equal "$(cat mnt/b)" echoed
    assert [ ! -e mnt/a.rdd ]
}

@test "an edit by vim, sed -i, rsync or an append shows at the next read" {
    script word '"first"'
    assert_equal "$(cat mnt/word)" first

    vim -u NONE -i NONE -es -c 'set nocompatible writebackup backupcopy=no updatecount=1' \
        -c 's/first/vim/' -c wq mnt/ctl/word.py </dev/null
    assert_equal "$(cat mnt/word)" vim
    sed -i s/vim/sed/ mnt/ctl/word.py
    assert_equal "$(cat mnt/word)" sed
    echo '"rsync"' >word.py
    rsync -a word.py mnt/ctl/
    assert_equal "$(cat mnt/word)" rsync
    echo '"appended"' >>mnt/ctl/word.py
    assert_equal "$(cat mnt/word)" appended
    assert_equal "$(ls -A mnt/ctl)" word.py
}

@test "git keeps a repository in ctl/" {
    local git=(git -C mnt/ctl -c user.name=test -c user.email=test@example.org)

    "${git[@]}" init -q
    script word '"committed"'
    "${git[@]}" add .
    "${git[@]}" commit -qm "Add a word"
    "${git[@]}" gc -q
    script word '"changed"'
    assert_equal "$(cat mnt/word)" changed

    "${git[@]}" checkout -q .
    assert_equal "$(cat mnt/word)" committed
    "${git[@]}" fsck --strict
    assert_equal "$("${git[@]}" status --short)" ""
}

@test "scripts are kept across mounts, and may be edited in the real folder" {
    script word '"before"'
    remount_rddfs
    assert_equal "$(cat mnt/word)" before

    exec 5<mnt/ctl/word.py
    echo '"and after"' >new.py
    mv new.py "$CTL/word.py"
    assert_equal "$(cat mnt/ctl/word.py)" '"and after"'
    assert_equal "$(cat mnt/word)" "and after"
    assert_equal "$(cat <&5)" '"before"'
}

@test "only NAME.py at the top defines a dataset" {
    mkdir mnt/ctl/lib mnt/ctl/folder.py
    echo 'WORD = "imported"' >mnt/ctl/lib/words.py
    touch mnt/ctl/{_shared.py,.hidden.py,notes.txt,.py}
    script "naïve 日本 v1.2" $'from lib.words import WORD\nWORD'

    assert_equal "$(LC_ALL=C ls -A mnt)" $'ctl\nin\nnaïve 日本 v1.2\nnaïve 日本 v1.2.rdd\nsys'
    assert_equal "$(cat "mnt/naïve 日本 v1.2")" imported
    assert [ ! -e mnt/_shared ]
    assert [ ! -e mnt/folder.rdd ]
}

@test "a reserved name is refused however the script would get it" {
    script fine 1
    for name in ctl in sys x.rdd; do
        for command in "cp" "mv" "ln" "ln -s"; do
            # shellcheck disable=SC2086 # the command has words
            run -1 $command mnt/ctl/fine.py "mnt/ctl/$name.py"
        done
        run -1 touch "mnt/ctl/$name.py"
        assert_output --partial "Invalid argument"
    done
    run -1 touch "mnt/ctl/$(printf %0252d 0).py"
    assert_output --partial "too long"
    assert_equal "$(ls "$CTL")" fine.py

    mkdir mnt/ctl/lib
    touch mnt/ctl/lib/sys.py
}

@test "renames, links and open files behave as on a disk" {
    cd mnt/ctl
    /usr/bin/python3 - <<'END'
import os

os.makedirs("a/b")
folder = os.open("a/b", os.O_RDONLY)
assert os.listdir(folder) == []
os.rename("a", "c")
file = os.open("file", os.O_CREAT | os.O_RDWR, 0o444, dir_fd=folder)
os.write(file, b"abcdef")
os.fsync(file)
os.fsync(folder)
assert os.listdir(folder) == ["file"]

os.link("c/b/file", "twin")
os.symlink("c/b/file", "pointer")
os.utime("pointer", (1, 2), follow_symlinks=False)
assert os.readlink("pointer") == "c/b/file" and os.lstat("pointer").st_mtime == 2
assert os.path.samefile("twin", "pointer") and os.stat("twin").st_mtime != 2

os.unlink("c/b/file")
os.unlink("twin")
os.ftruncate(file, 3)
assert (os.fstat(file).st_size, os.fstat(file).st_nlink) == (3, 0)
assert os.pread(file, 9, 0) == b"abc"
os.removedirs("c/b")
assert os.listdir() == ["pointer"]
END
}

@test "files that the kernel remembers cost the daemon no descriptors" {
    touch mnt/ctl/{1..400}.txt
    assert_equal "$(find mnt/ctl -name '*.txt' -size 0 | wc -l)" 400
    assert [ "$(find "/proc/$DAEMON_PID/fd" | wc -l)" -lt 100 ]
}

@test "nothing outside ctl/ can be written" {
    echo input >source/a.log
    script word '"word"'

    for command in "touch mnt/new" "mkdir mnt/in/new" "rm -f mnt/word" "mv mnt/word mnt/ctl" \
        "cp source/a.log mnt/word" "mv mnt/ctl/word.py mnt" "chmod 777 mnt/word.rdd/drop" \
        "truncate -s 0 mnt/word.rdd/status" "rm mnt/in/a.log" "rmdir mnt/ctl"; do
        # shellcheck disable=SC2086 # the command has words
        run -1 $command
        assert_output --partial "Permission denied"
    done
    assert [ ! -w mnt/word ]
    assert [ -w mnt/word.rdd/drop ]
    assert_equal "$(cat mnt/word mnt/in/a.log)" $'word\ninput'
}
