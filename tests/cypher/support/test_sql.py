from cypher.support.sql import scratch_database


def test_rows_past_the_memory_limit_spill_to_the_scratch_folder_whatever_its_name(tmp_path):
    (scratch := tmp_path / "what's this? 100%").mkdir()
    with scratch_database(scratch) as (folder, sql):
        sql.execute("SET memory_limit = '32MB'")
        sql.execute("CREATE TABLE rows AS SELECT hash(range) AS n FROM range(8_000_000)")

        assert sql.execute("SELECT count(*) FROM rows").fetchall() == [(8_000_000,)]
        assert any(path.is_file() for path in folder.rglob("*"))
    assert not any(scratch.iterdir())
