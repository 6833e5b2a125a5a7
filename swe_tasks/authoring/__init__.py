"""Make tasks: from a commit, from a history, or from a community folder."""
