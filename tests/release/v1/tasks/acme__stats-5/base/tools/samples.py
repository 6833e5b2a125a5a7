PAIR = [1, 3]
