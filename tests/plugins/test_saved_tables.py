"""Tables of features as people save them, and the count of everything that reading changed."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io

import published
import scanner
from pages import commands, examples
from people import people, pipeline
from scanner import InputError
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe
from scanner.toolkit.tables import read_table
from scanner.toolkit.tabular import as_frame

CLEAN = people(40, 0).assign(hours=lambda frame: (frame.hours - 40).round(2))
TEXT = CLEAN.to_csv(index=False)
HEADER, BODY = TEXT.split("\n", 1)
NAMES = list(CLEAN.columns)


def read(text, name="table.csv", **data):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sources(Recipe(data={"members": name, "label": "income"} | data), Path(), {})["data.members"]


def spelt(form):
    return CLEAN.assign(hours=CLEAN.hours.map(form, na_action="ignore")).to_csv(index=False)


SAVED = {
    "units": (f"{HEADER}\n-,[h],,,\n{BODY}", "left out 1 title, unit"),
    "totals": (TEXT + "Total,12.5,,,\n", "row 42, which holds totals"),
    "a footer": (TEXT + "\n(40 rows)\n", "below the table: 1"),
    "a code fence": (f"```csv\n{TEXT}```\n", "below the table: 1"),
    "empty rows": (TEXT.replace("\n", "\n,,,,\n", 3) + "\n\n", "empty rows: 3."),
    "currency": (spelt("${}".format), f"plain ones: {CLEAN.hours.count()} (in hours)"),
    "brackets": (spelt(lambda n: f"({-n})" if n < 0 else n), f"plain ones: {(CLEAN.hours < 0).sum()} "),
    "a minus after": (spelt(lambda n: f"{-n}-" if n < 0 else n), f"plain ones: {(CLEAN.hours < 0).sum()} "),
    "wide digits": (spelt(lambda n: str(n).replace("1", "\uff11")), "wide digits"),
    **{
        word: (CLEAN.to_csv(index=False, na_rep=word), f"read as empty: {CLEAN.hours.isna().sum()} (in hours)")
        for word in ("#DIV/0!", "inf", "?")
    },
}


@pytest.mark.parametrize(("text", "note"), SAVED.values(), ids=SAVED)
def test_it_gives_the_clean_files_records_and_says_what_it_changed(text, note):
    clean, records = read(TEXT), read(text)
    assert (records.digest, records.schema, clean.notes) == (clean.digest, clean.schema, ())
    assert note in " ".join(records.notes)


def test_a_saved_logarithm_of_zero_is_kept():
    records = read("low,high,income\n0,-inf,low\n-0.1,-2.3,high\n", modality="outputs")
    assert (records.inputs.tolist(), records.notes) == ([[0, -np.inf], [-0.1, -2.3]], ())


def test_gzip():
    assert read(gzip.compress(TEXT.encode()), "table.csv.gz").digest == read(TEXT).digest
    with pytest.raises(InputError, match="cannot be read"):
        read(gzip.compress(TEXT.encode())[:200], "table.csv.gz")


def test_a_column_is_found_with_spaces_for_its_underscores():
    assert read(TEXT.replace("income", "Net Income"), label="net_income").digest == read(TEXT).digest


def test_a_short_row_and_a_word_for_empty_are_counted():
    notes = " ".join(read("income,age,job\nlow,31,NA\nlow,32\nhigh,33,pilot\n").notes)
    assert "empty ones: 1, first 3." in notes
    assert "read as empty: 1 (in job)" in notes


@pytest.mark.parametrize("text", [BODY, "|1x3 Cross validator\n" + BODY, "5,,pilot,,low\n" + BODY])
def test_with_no_header_the_first_row_is_a_record(text):
    records = read(text, label="E")
    assert (records.columns, len(records)) == (tuple("ABCD"), text.count("low") + text.count("high"))
    assert read(text, header=NAMES).digest == records.digest
    with pytest.raises(InputError, match=r"data\.header"):
        read(text)


def test_names_that_are_given_must_fit_and_may_be_in_the_file_too():
    assert read(TEXT, header=NAMES).digest == read(TEXT).digest
    with pytest.raises(InputError, match="give 5 different names"):
        read(BODY, header=NAMES[1:])


def test_a_header_of_numbers_can_be_declared():
    text = "400.5,401.5,income\n1.5,2.5,low\n3.5,4.5,high\n"
    assert read(text, header=True).columns == ("400.5", "401.5")
    assert read(text.replace("400.5,401.5", "2019,2020")).columns == ("2019", "2020")


def test_a_frame_whose_first_record_became_its_header_is_refused():
    Path("bare.csv").write_text("1.5,2.5\n1.6,2.6\n1.7,2.7\n")
    with pytest.raises(InputError, match="no header"):
        read_sources(Recipe(data={"members": pd.read_csv("bare.csv")}), Path(), {})


@pytest.mark.parametrize("cells", [["1,5", "2,25", "3"], ["One; two; three.", "Four | five.", "Six."]])
def test_a_single_column_is_not_split(cells):
    Path("one.csv").write_text("\n".join(["value", *cells]))
    assert read_table(Path("one.csv"), str.isdigit)[0].value.tolist() == cells


def test_a_single_column_beside_a_saved_index_keeps_its_header():
    CLEAN[["job"]].to_csv("one.csv")
    assert read_table(Path("one.csv"), str.isdigit)[0].job.tolist() == CLEAN.job.tolist()


def test_files_laid_out_as_ucis_adult_are_the_groups_of_one_scan(cli):
    members, others = (people(300, seed).fillna(40.0).rename(columns={"income": "class"}) for seed in (0, 1))
    lines = [frame.to_csv(index=False, header=False).replace(",", ", ") for frame in (members, others)]
    Path("adult.data").write_text(lines[0] + "\n")
    Path("adult.test").write_text("|1x3 Cross validator\n" + lines[1].replace("\n", ".\n") + "\n")
    kinds = "age: continuous.\nhours: continuous.\njob: clerk, nurse, pilot.\nregion: north, south.\n"
    Path("adult.names").write_text("| Note: made up.\n\nhigh, low.\n\n" + kinds)
    model = pipeline(members.rename(columns={"class": "income"}))
    skops.io.dump(model, "model.skops")
    (((_, *arguments), code),) = commands(*examples("data.md", "sh"))
    done = cli(*arguments, "--probe", "membership.loss", "--json")
    frames = scanner.scan(target=model, members=members, non_members=others, probes=["membership.loss"]).results[0]
    (finding,) = json.loads(done.stdout)["results"][0]["findings"]
    assert (done.exit_code, finding["metrics"]["auc"]["value"]) == (code, frames.best().metrics["auc"].value)


def test_numbers_that_became_dates_stop_the_scan_unless_they_are_to_be_empty():
    text = TEXT.replace(f",{CLEAN.hours[0]},", ",18. Jan,", 1)
    with pytest.raises(InputError, match=r"row 2.*spreadsheet.*data\.bad_cells"):
        read(text)
    records = read(text, bad_cells="empty")
    np.testing.assert_array_equal(as_frame(records).hours, CLEAN.hours.mask(CLEAN.index == 0))
    assert records.notes == ("cells that hold no finite number, which were read as empty: 1 (in hours).",)


def test_attributes_are_numbers_where_they_can_be_and_units_stay_as_written():
    published.save([Path("a.png"), Path("b.png")])
    text = "path;income;age;person\na.png;low;9,5;12345678901234567890\nb.png;high;30;12345678901234567891\n"
    records = read(text, unit="person")
    assert (records.attributes["age"].tolist(), len(set(records.units))) == ([9.5, 30], 2)
