import polars as pl
from support import command, houses


def test_a_wrong_label_comes_first_with_its_line_and_the_expected_value(tmp_path):
    table = houses(600).drop("district")
    true_price = table["price"][40]
    table[40, "price"], table[7, "price"] = 10 * true_price, None
    (tmp_path / "houses.csv").write_text("Houses sold\n\n" + table.write_csv())
    done = command("audit", tmp_path / "houses.csv", "--target", "price", env={"PATH": str(tmp_path)})
    ranked = pl.read_csv(done.stdout.encode())
    first = ranked.row(0, named=True)
    assert ranked.height == 599 and ranked["score"].is_sorted(descending=True)
    assert (first["row"], first["line"], first["area"]) == (40, 44, table["area"][40])
    assert abs(first["expected"] - true_price) < 150
    assert (ranked["partner_line"] == ranked["partner"] + 4).all()


def test_rows_of_several_files_name_their_file(tmp_path, cli):
    may, june = houses(200), houses(200, seed=1)
    june[5, "price"] = 1e5
    may.write_csv(tmp_path / "may.csv")
    june.write_csv(tmp_path / "june.csv")
    cli("audit", tmp_path / "*.csv", "--target", "price", "--out", tmp_path / "suspects.parquet")
    first = pl.read_parquet(tmp_path / "suspects.parquet").row(0, named=True)
    assert first["file"].endswith("june.csv") and first["line"] == 7


def test_too_few_rows_are_refused(tmp_path, cli):
    houses(10).write_csv(tmp_path / "few.csv")
    done = cli("audit", tmp_path / "few.csv", "--target", "price")
    assert done.returncode == 2 and "Too few rows" in done.stderr
