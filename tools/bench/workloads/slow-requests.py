def took(line):
    _, _, rest = line.partition("took=")
    return int(rest[:rest.index("ms")])


slow = sc.textFile("app.log").filter(lambda line: "\tAuth\t" in line and took(line) > 4000)
slow.map(lambda line: f"{line.split()[3]:>12} {took(line) / 1000:.2f} s")
