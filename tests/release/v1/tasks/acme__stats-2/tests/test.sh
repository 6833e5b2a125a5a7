set -e
python -m pytest tests/test_stats.py::test_old
pytest tests/test_stats.py -k new
