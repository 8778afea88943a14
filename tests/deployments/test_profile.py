import tomllib

from deployments.profile import lent_profile

API = "http://127.0.0.1:4200/api"


def test_a_user_without_profiles_gets_one_while_the_server_runs(tmp_path):
    path = tmp_path / ".prefect" / "profiles.toml"
    with lent_profile(path, API) as lent:
        content = tomllib.loads(path.read_text())
        assert lent
        assert content["profiles"][content["active"]]["PREFECT_API_URL"] == API
    assert not path.exists()


def test_a_users_own_profiles_are_never_touched(tmp_path):
    path, own = tmp_path / "profiles.toml", 'active = "work"\n[profiles.work]\n'
    path.write_text(own)
    with lent_profile(path, API) as lent:
        assert not lent
        assert path.read_text() == own
    assert path.read_text() == own


def test_what_the_user_saves_meanwhile_is_kept(tmp_path):
    path = tmp_path / "profiles.toml"
    with lent_profile(path, API):
        edited = path.read_text() + "[profiles.mine]\n"
        path.write_text(edited)
    with lent_profile(path, API) as lent:
        assert not lent
    assert path.read_text() == edited


def test_the_file_of_a_killed_server_is_taken_over(tmp_path):
    path = tmp_path / "profiles.toml"
    with lent_profile(path, "http://127.0.0.1:4300/api"):
        left_behind = path.read_text()
    path.write_text(left_behind)
    with lent_profile(path, API) as lent:
        assert lent
        assert API in path.read_text()
    assert not path.exists()
