import ipaddress

OFFICES = [ipaddress.ip_network(n) for n in ("10.0.0.0/12", "172.16.0.0/12")]


def traffic(line):
    fields = line.split()
    try:
        address = ipaddress.ip_address(fields[0])
    except ValueError:
        return
    if not any(address in network for network in OFFICES):
        yield str(ipaddress.ip_network(f"{address}/24",
                                       strict=False)), 0 if fields[9] == "-" else int(fields[9])


sc.textFile("access.log").flatMap(traffic).reduceByKey(lambda a, b: a + b)
