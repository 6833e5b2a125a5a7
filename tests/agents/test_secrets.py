from swe_tasks.agents.secrets import Secrets


def test_keys_are_found_by_their_names_and_in_addresses():
    variables = {
        "ACME_API_KEY": "first-one\n",
        "HF_TOKEN": 'quo"ted',
        "NO_KEY": "EMPTY",
        "USER": "someone",
    }
    config = {
        "api_base": "https://me:pass%21word@host.invalid/v1?key=in-query&version=2024-10",
        "extra_headers": {"Authorization": "Bearer header-one"},
    }
    secrets = Secrets(variables, config)
    text = 'first-one quo"ted pass!word pass%21word in-query header-one'
    assert secrets.hide_in({"a": [text, 1]}) == {"a": [" ".join(["[hidden]"] * 6), 1]}
    assert secrets.hide("EMPTY someone 2024-10") == "EMPTY someone 2024-10"
