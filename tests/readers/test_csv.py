"""csvFile, against Python's csv module and on files as people save them."""

import csv
import gzip
import io
import random

import pytest
from lowered import check_native
from submitted import Failure

PEOPLE = [{"name": "Ann", "city": "Köln", "age": "31"}, {"name": "Bo", "city": "Rome", "age": "4"}]
CLEAN = "name,city,age\nAnn,Köln,31\nBo,Rome,4\n"


def read(run, contents, **options):
    """The records, which must be the same when the file is one split as when it is several."""
    data = contents.encode() if isinstance(contents, str) else contents
    outcomes = []
    for name in run.save(data), run.save(gzip.compress(data)):
        try:
            outcomes.append(run("sc.csvFile(name, **options).collect()", name=name,
                                options=options))
        except Failure as failure:
            outcomes.append(failure)

    if all(isinstance(outcome, Failure) for outcome in outcomes):
        raise Failure("\n=====\n".join(map(str, outcomes)))
    assert outcomes[0] == outcomes[1]
    return outcomes[0]


def has_content(fields):
    return any(field.strip(" \t") for field in fields)


def written_by_python(chance, rows, separator, awkward):
    pieces = [separator, '"', "\n", "\r", "\r\n", " ", "é"]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\r\n",
                        quoting=chance.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]))
    writer.writerow(["a", "b\nb", "c"])
    for _ in range(rows):
        writer.writerow("".join(chance.choice(pieces) if chance.random() < awkward else "x"
                                for _ in range(chance.randrange(4))) for _ in range(3))
    return text.getvalue()


def test_rows_are_pythons_at_every_split_position(each_scanner):
    chance = random.Random(1)
    cases = []
    for separator in ",;\t|" * 4:
        text = written_by_python(chance, 4, separator, 0.6)
        cases.append((separator, text, each_scanner.save(text)))

    for separator, text, name in cases:
        rows = csv.DictReader(io.StringIO(text, newline=""), delimiter=separator)
        expected = [row for row in rows if has_content(row.values())]
        for partitions in 1, 2, 7, len(text.encode()):
            assert each_scanner("csv_in(n, name, header=True, quote=quote).collect()",
                                n=partitions, name=name, quote='"') == expected, text


def test_stray_quotes_are_pythons_or_an_error_at_every_split_position(run):
    chance = random.Random(2)
    texts = ["".join(chance.choices('"",,ab\n\r', k=14)) + "\n" for _ in range(60)]
    agreed = 0
    for text, name in [(text, run.save(text)) for text in texts]:
        expected = list(filter(has_content, csv.reader(io.StringIO(text, newline=""))))
        for partitions in 1, len(text):
            try:
                assert run("csv_in(n, name, separator=',').collect()", n=partitions,
                           name=name) == expected, text
                agreed += 1
            except Failure as failure:
                assert "not closed" in str(failure)
                with pytest.raises(csv.Error):
                    list(csv.reader(io.StringIO(text, newline=""), strict=True))
    assert agreed > len(texts)


@pytest.mark.parametrize("quote, escape", [("'", ""), ('"', "\\"), ("", "\\"), ("", "")])
def test_other_quotes_and_escapes_are_pythons_at_every_split_position(run, quote, escape):
    chance = random.Random(5)
    dialect = {"quotechar": quote or None, "escapechar": escape or None, "lineterminator": "\n",
               "quoting": csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE, "doublequote": not escape}
    pieces = "x\"'\\" + (",\n" if quote or escape else "")
    rows = [["x" + "".join(chance.choices(pieces, k=chance.randrange(4))) for _ in range(3)]
            for _ in range(12)]
    text = io.StringIO()
    for row in rows:
        csv.writer(text, **dialect).writerow(row)
        text.write(chance.choice(["", "", "#,'it,\"is\\\n"]))

    name = run.save(text.getvalue())
    for partitions in 1, 5, len(text.getvalue()):
        assert run("csv_in(n, name, quote=quote, escape=escape, comment='#').collect()",
                   n=partitions, name=name, quote=quote, escape=escape) == rows


def test_quotes_after_spaces_hold_at_every_split_position(run):
    text = "a, b\n" + '1, "x,\n2, y"\n' * 3
    name = run.save(text)
    for partitions in 1, 4, len(text):
        assert run("csv_in(n, name, header=True).collect()", n=partitions,
                   name=name) == [{"a": "1", "b": "x,\n2, y"}] * 3


def test_skipping_bad_lines_gives_the_same_rows_at_every_split_position(run):
    chance = random.Random(6)
    for _ in range(20):
        name = run.save("a,b\n" + "".join(chance.choices('"",,ab\n\n', k=40)) + "\n1,2\n")
        options = {"header": True, "skip": 0, "separator": ",", "skip_bad_lines": True}
        whole, *divided = (run("csv_in(n, name, **options).collect()", n=partitions, name=name,
                               options=options) for partitions in (1, 3, 50))
        assert whole[-1] == {"a": "1", "b": "2"} and divided == [whole, whole]


@pytest.mark.parametrize("awkward", [0.01, 0.5])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_long_files_are_pythons(each_scanner, awkward, line_end):
    text = written_by_python(random.Random(3), 20_000, ",", awkward).replace("\r\n", line_end)
    header, *rows = filter(has_content, csv.reader(io.StringIO(text, newline="")))
    name = each_scanner.save(text)
    assert each_scanner("csv_in(3, name).collect()", name=name) == [header, *rows]
    assert each_scanner("sc.csvFile(name).collect()", name=name) == [
        dict(zip(header, row)) for row in rows]


def test_plain_rows_quoted_rows_and_a_lowered_csv_reader_agree(run):
    chance = random.Random(4)
    rows = [["x" + "".join(chance.choices('ab é,"', [9, 9, 3, 3, 1, 1], k=chance.randrange(4)))
             for _ in range(3)] for _ in range(2000)]
    for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_ALL:
        text = io.StringIO()
        csv.writer(text, quoting=quoting).writerows(rows)
        assert run("csv_in(7, name).collect()", name=run.save(text.getvalue())) == rows
        check_native(run, "lambda x: next(csv.reader([x]))", text.getvalue().splitlines())


def test_long_fields_and_wide_rows_are_read(run):
    field = "line\n" * 100_000
    assert read(run, f'a,b\n1,"{field}"\n2,x') == [{"a": "1", "b": field}, {"a": "2", "b": "x"}]

    names = [f"c{number}" for number in range(20_000)]
    values = [name.upper() for name in names]
    text = ",".join(names) + "\n" + (",".join(values) + "\n") * 2
    assert read(run, text) == [dict(zip(names, values))] * 2


@pytest.mark.parametrize("text", [
    CLEAN.rstrip(),
    "\ufeff" + CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    CLEAN.replace("\n", "\r\r\n"),
    *(CLEAN.replace(",", separator) for separator in ";\t|"),
    "\ufeffsep=:\r\n" + CLEAN.replace(",", ":"),
    "People\n" + CLEAN,
    "\nPeople,,\n,,\n" + CLEAN,
    "People\nExported, by hand\n\n" + CLEAN,
    "People, by city, in 2026, with ages\n" + CLEAN,
    "People, by city\n" + CLEAN.replace(",", ";"),
    "Report:,People\nYear:,2026\n" + CLEAN,
    '"People, by city"\n' + CLEAN,
    CLEAN.replace("\nBo", "\n\n,,\n  \n\"\", ,\nBo") + ",,\n\n",
    CLEAN.replace("\n", ",,\n"),
    CLEAN.replace("\n", ",\n").replace("age,", "age"),
    CLEAN.replace(",", ", "),
    CLEAN.replace(",", ", ").replace(" Rome", '"Rome"'),
    "People\n" + CLEAN.replace(",", ";  "),
    "# People\n# name, city, age\n" + CLEAN,
    CLEAN.replace("Bo", "name,city,age\nBo"),
    CLEAN.replace("Bo", '\ufeff"name","city","age"\r\nBo'),
    CLEAN.replace("Bo", "\ufeffname,city,age\nBo"),
    "#Software: IIS\n#Fields: name city age\nAnn Köln 31\n#Fields: name city age\nBo Rome 4\n",
    "#separator \\x09\n#fields\tname\tcity\tage\nAnn\tKöln\t31\nBo\tRome\t4\n#close\t1\n",
    "#Version: 15\n#Fields: " + CLEAN,
])
def test_a_file_as_people_save_it_reads_as_a_clean_one(run, text):
    assert read(run, text) == PEOPLE


@pytest.mark.parametrize("text, options, records", [
    ("a,b\n", {}, []),
    ("\n\n", {}, []),
    ("a,b,c\n1\n2,3\n", {}, [{"a": "1", "b": None, "c": None}, {"a": "2", "b": "3", "c": None}]),
    (",a\n0,x\n", {}, [{"": "0", "a": "x"}]),
    ("a\nx;y\nz\nw\n", {}, [{"a": "x;y"}, {"a": "z"}, {"a": "w"}]),
    ("a;b\n1,5;2,5\n", {}, [{"a": "1,5", "b": "2,5"}]),
    ("id,tags\n1,a|b|c\n2,d|e|f\n", {}, [{"id": "1", "tags": "a|b|c"},
                                         {"id": "2", "tags": "d|e|f"}]),
    ("word\nword\n", {}, [{"word": "word"}]),
    ("#id,a\n#1,x\n", {}, [{"#id": "#1", "a": "x"}]),
    ("a,b\n#1\n", {"comment": ""}, [{"a": "#1", "b": None}]),
    ("// x,y\na,b\n//1,2\n3,/4\n", {"comment": "//"}, [{"a": "3", "b": "/4"}]),
    ('a,b\n1,"C:\\"\n', {}, [{"a": "1", "b": "C:\\"}]),
    ('a,b\n1,"x""y"\n', {"escape": '"'}, [{"a": "1", "b": 'x"y'}]),
    ('a,b\n1,"Main St\nSalem, OR"\n', {}, [{"a": "1", "b": "Main St\nSalem, OR"}]),
    ("1;2\na;b\n3\n", {"names": ["a", "b"], "sep": ";"},
     [{"a": "1", "b": "2"}, {"a": "3", "b": None}]),
    ("1,\n2,\n", {"names": ["a"]}, [{"a": "1"}, {"a": "2"}]),
    ("#Fields: a b\n1 2 \n", {}, [{"a": "1", "b": "2"}]),
    ("x,x\n1,2\nx,x\n", {"names": ["a", "b"], "header": True}, [{"a": "1", "b": "2"}]),
    ("a, b\n1, 2\n", {}, [{"a": "1", "b": "2"}]),
    ("a, b\n1, 2\n3,4\n", {}, [{"a": "1", " b": " 2"}, {"a": "3", " b": "4"}]),
    ('id, item\n1, "a, b"\n2, "c,\nd"\n3,\n', {},
     [{"id": "1", "item": "a, b"}, {"id": "2", "item": "c,\nd"}, {"id": "3", "item": ""}]),
    (",a,,b\n1,2,3,4\n,a,,b\n", {}, [{"_c0": "1", "a": "2", "_c2": "3", "b": "4"}]),
    ("Made today,Sample 7, first run\ncm,T\n1,2\n", {"skip": 1}, [{"cm": "1", "T": "2"}]),
    ("a,b,c\nx,y\n1,2\n", {"skip": 0},
     [{"a": "x", "b": "y", "c": None}, {"a": "1", "b": "2", "c": None}]),
    ('x\ty\n"title\na,b\n1,2\n', {"skip": 2}, [{"a": "1", "b": "2"}]),
    ("a§b\n1,2§3\n", {"sep": "§"}, [{"a": "1,2", "b": "3"}]),
    ("title\na;b\n1;2;\n", {"header": False}, [["title"], ["a", "b"], ["1", "2", ""]]),
    ('x,"a;b"\n', {"header": False}, [["x", "a;b"]]),
    ("é;b\nü;2\nä;3\n".encode("cp1252"), {"encoding": "cp1252"},
     [{"é": "ü", "b": "2"}, {"é": "ä", "b": "3"}]),
    (CLEAN.replace(",", "\t").encode("utf-16"), {"encoding": "utf-16"}, PEOPLE),
])
def test_unusual_tables_are_read(run, text, options, records):
    assert read(run, text, **options) == records


def test_each_file_has_its_own_header_and_separator(run):
    names = [run.save(CLEAN), run.save("age;name;city\n31;Ann;Köln\n")]
    assert run("sc.csvFile(path).collect()", path=",".join(names)) == PEOPLE + PEOPLE[:1]


@pytest.mark.parametrize("text, line, option", [
    ("title\n\na,b,a\nx,y,z\n", 3, "header=False"),
    ("a,b\n1,2\n3,4,5\n", 3, "sep="),
    ("id,qty,price,note\n1,2,9.50,\n2,1,250.75,\n3,4,1,250.00,\n", 4, "too many fields"),
    ("Who,,What,\nid,name,n,m\n1,a,2,3\n", 1, "skip=1"),
    ("id,price,note\n1,1,250.00,\n", 2, "too many fields"),
    ("Made today,Sample 7, first run\ncm,T\n1,2\n3,4\n5,6\n", 1, "skip=1"),
    ("a,b\n1,2,3\n4,5,6\n", 2, "skip="),
    ("a,b\nx,y,z\n1,2\n3,4,5\n", 2, "skip="),
    ("name,city\nAnn,Rome,x\nBo,Oslo,y\n", 2, "skip="),
    ("id,item\nx,ink,blue\n3,pad,red\n4,cap,red\n", 2, "too many fields"),
    ("id, item\n1, pen\nx, ink, blue\n3, pad, red\n4, cap, red\n", 3, "too many fields"),
    ("item,n\npen,1\n\nx,ink,blue\n3,pad,red\n4,cap,red\n", 4, "too many fields"),
    ("id\n1\nx,ink\n3,pad\n4,cap\n", 3, "too many fields"),
    ('a\tb\tc\n"x\t1\t2\ny\t3\t4"\n', 2, "quote="),
    ('a,b\n1,"x\\", y"\n', 2, "escape="),
    ('a,b\n1,"5\\""\n2,"x"\n', 2, "escape="),
    ("a,b\n1,2\n# x, y, z\n", 3, "comment="),
    ("a,b\n1,2\n// x\n", 3, "comment="),
    ("a,b\n1,2\nb,a\n3,4\n", 3, "second header"),
    ("#Fields: a b\n1 2\n#Fields: a c\n3 4\n", 3, "second header"),
    ("name\nSmith, Ann\nJones, Bo\n", 2, "sep="),
    ("price\n1,5\n2,5\n", 2, "sep="),
    ('a,b\n"x\ny",1\n2,"open\n3,4\n5,6\n7,8\n', 4, "sep="),
    ('a,b\n1,"open\n2,"closed"\n', 2, "sep="),
    ('"a,b\n1,2\n', 1, "skip="),
    ("a,b;c\n1,2;3\n", 1, "sep="),
    (b"a,b\n1,2\n3,\xe9\n", 3, "encoding="),
    (b"a,\xe9\n1,2\n", 1, "encoding="),
    (CLEAN.encode("utf-16"), 1, "encoding="),
])
def test_an_ambiguous_file_names_its_line_and_an_option(run, text, line, option):
    with pytest.raises(Failure) as caught:
        read(run, text)
    for message in str(caught.value).split("====="):
        assert f", line {line}" in message and "input" in message and option in message


def test_a_functions_error_names_the_row(run):
    name = run.save("a\n" + '"1\n"\n' * 500 + "one\n")
    with pytest.raises(Failure, match=f"{name}, line 1002: one"):
        run("sc.csvFile(name).map(lambda row: int(row['a'])).sum()", name=name)
