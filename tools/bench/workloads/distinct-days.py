from operator import itemgetter, methodcaller

rows = sc.textFile("sales.csv").map(methodcaller("split", ","))
rows.map(itemgetter(2, 3)).distinct().keys().countByValue()
