import random
from collections import defaultdict

from berth.fleet.index.multimap import Index


def test_an_index_is_like_a_dict_of_sets_at_every_size():
    rng, start = random.Random(1), {"few": ["0", "1"], "many": list(map(str, range(80)))}
    plain = defaultdict(set, {key: set(ids) for key, ids in start.items()})
    index = Index(start)
    for _ in range(4000):
        key, span = rng.choice([("one", 2), ("few", 6), ("many", 80), ("growing", 200)])
        id_ = str(rng.randrange(span))
        if id_ in plain[key] and rng.random() < 0.7:
            plain[key].remove(id_)
            index.remove(key, id_)
        else:
            plain[key].add(id_)
            index.add(key, id_)
        assert sorted(index[key]) == sorted(plain[key])
        assert set(index) == {key for key, ids in plain.items() if ids}
