import stats

def test_old():
    assert stats.mean([1, 3]) == 2
