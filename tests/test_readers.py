import gzip
import subprocess

import numpy as np
import pandas as pd
import pysam
import pysam.bcftools
import pytest
from helpers import need_program, write
from hypothesis import given
from hypothesis import strategies as st

from locuslens import InputError
from locuslens.data.formats.expression import read_covariates, read_expression
from locuslens.data.formats.genes import read_genes
from locuslens.data.formats.genetic_map import read_genetic_map
from locuslens.data.formats.genotypes import Panel, open_sources
from locuslens.data.formats.regions import read_regions
from locuslens.data.formats.text import read_layout, read_rows
from locuslens.data.genome import Region

NA = np.nan
HEAD = (
    "##fileformat=VCFv4.2\n##contig=<ID=chr1>\n##contig=<ID=chrX>\n"
    '##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n'
    '##FORMAT=<ID=DP,Number=1,Type=Integer,Description="">\n'
)
RECORDS = [  # the four calls are repeated for twelve people, among whom one may be missing
    ("chr1 10 rs1 A G", "GT", "0|0 0|1 1/1 1|0"),
    ("chr1 20 . C T,G", "GT", "0/1 1/2 2/2 0/0"),
    ("chr1 30 . AT A", "GT:DP", "0/0:9 0/1:12 1/1 0/1:3"),
    ("chr1 40 . A C", "GT:DS", "0/0:0.125 0/1:0.75 1/1:2 0/1:1"),
    ("chr1 50 . A <DEL>", "GT", "0/0 0/1 1/1 0/1"),
    ("chr1 60 . A T", "GT", "0/0 0/0 0/0 0/0"),
    ("chrX 70 . G A", "GT", "1 0 0/1 1/1"),
]
CALLS = {
    "1:10:A:G": [0, 1, 2, 1],
    "1:20:C:G": [0, 1, 2, 0],
    "1:20:C:T": [1, 1, 0, 0],
    "1:30:AT:A": [0, 1, 2, 1],
    "1:40:A:C": [0.125, 0.75, 2, 1],
    "X:70:G:A": [2, 0, 1, 2],
}
PEOPLE = [f"P{number}" for number in range(24)]


@pytest.fixture
def vcf(tmp_path):
    lines = ["\t".join([*site.split(), ".", ".", ".", layout, *calls.split() * 3]) for site, layout, calls in RECORDS]
    lines[0] = lines[0][:-3] + "./."
    return write(
        tmp_path / "in.vcf",
        HEAD
        + "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
        + "\t".join(PEOPLE[:12])
        + "\n"
        + "\n".join(lines)
        + "\n",
    )


def dosages(path, scratch, field="auto", **options):
    panel = Panel("panel", open_sources([path], scratch), field)
    blocks = [panel.read(Region(chrom, 1, 100), **options) for chrom in ("1", "X", "2")]
    return {key: row for block in blocks for key, row in zip(block.variants.keys, block.dosage, strict=True)}


def expected_calls(**changes):
    calls = {key: np.array(row * 3, float) for key, row in (CALLS | changes).items() if row}
    calls["1:10:A:G"][-1] = NA
    return calls


@pytest.mark.parametrize("packing", ["plain", "gzip", "bgzip", "tabix", "bcf", "indexed bcf", "crlf"])
def test_every_kind_of_vcf_gives_the_same_dosages(vcf, tmp_path, packing):
    path = tmp_path / ("in.bcf" if "bcf" in packing else "packed.vcf.gz")
    if packing in ("plain", "crlf"):
        path = write(vcf, vcf.read_text().replace("\n", "\r\n")) if packing == "crlf" else vcf
    elif packing == "gzip":
        path.write_bytes(gzip.compress(vcf.read_bytes()))
    else:
        pysam.bcftools.view("-Ob" if "bcf" in packing else "-Oz", "-o", str(path), str(vcf), catch_stdout=False)
        if packing in ("tabix", "indexed bcf"):
            pysam.bcftools.index(str(path), *["-t"] * (packing == "tabix"))
    before = set(tmp_path.iterdir())
    (scratch := tmp_path / "scratch").mkdir()
    np.testing.assert_equal(dosages(path, scratch), expected_calls())
    assert set(tmp_path.iterdir()) == before | {scratch}


def test_calls_can_be_chosen_over_dosages_and_samples_join_by_id(vcf, tmp_path):
    assert dosages(vcf, tmp_path, "GT", samples=["P2", "P0", "P1"])["1:40:A:C"].tolist() == [2, 0, 1]
    assert list(dosages(vcf, tmp_path, min_maf=0.49)) == ["1:10:A:G", "1:30:AT:A"]


@pytest.mark.parametrize("kind", ["pgen", "bed"])
def test_plink_filesets_give_the_vcfs_dosages(vcf, tmp_path, kind):
    options = ["--make-pgen"] if kind == "pgen" else ["--max-alleles", "2", "--make-bed"]
    subprocess.run(
        [need_program("plink2"), "--vcf", vcf, *options, "--out", tmp_path / "set"], check=True, capture_output=True
    )
    split = {"1:20:C:G": None, "1:20:C:T": None} if kind == "bed" else {}
    np.testing.assert_equal(
        dosages(tmp_path / f"set.{kind}", tmp_path), expected_calls(**{"1:40:A:C": [0, 1, 2, 1]}, **split)
    )


def test_an_unsorted_or_ragged_vcf_is_refused(vcf, tmp_path):
    text = vcf.read_text()
    with pytest.raises(InputError, match="bcftools sort"):
        dosages(write(vcf, text.replace("chr1\t10", "chr1\t90")), tmp_path)
    with pytest.raises(InputError, match="12 samples"):
        dosages(write(vcf, text.replace("\t./.", "")), tmp_path)


TABLE = [["id", "value", "note"], ["a", "1.5", "x"], ["b", "-0.25", "y"], ["c", "NA", "z"]]


@given(
    separator=st.sampled_from(["\t", ",", ";", " ", "   ", "|"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    before=st.sampled_from(
        ["", "\ufeff", "Results\n\n", "##made by hand\n", "# a comment\n", "Table 1: the results of it\n"]
    ),
    blank=st.booleans(),
    upper=st.booleans(),
    quoted=st.booleans(),
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path_factory, separator, ending, before, blank, upper, quoted):
    rows = [[name.upper() if upper else name for name in TABLE[0]], *TABLE[1:]]
    lines = [separator.join(f'"{field}"' if quoted else field for field in row) for row in rows]
    lines[2:2] = ["", separator * 2] if blank else []
    path = write(
        tmp_path_factory.mktemp("table") / "table.txt", (before + "\n".join(lines) + "\n").replace("\n", ending)
    )
    layout = read_layout(path, known=TABLE[0])
    found = read_rows(layout)
    assert list(found.text(layout.find("id"))) == ["a", "b", "c"]
    np.testing.assert_equal(found.numbers(layout.find("value")), [1.5, -0.25, NA])


def test_decimal_commas_are_read_only_where_they_cannot_be_thousands(tmp_path):
    def values(text):
        return read_rows(read_layout(write(tmp_path / "table.csv", text))).numbers(1).tolist()

    assert values("id;x;y\na;1,234;0\nb;0,5;0\n") == [1.234, 0.5]
    with pytest.raises(InputError, match=r"line 2: '1,234'"):
        values("id;x;y\na;1,234;0\nb;7;0\n")


@given(st.binary(max_size=200) | st.text('ab1.\t,; \n\r"#', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content):
    (path := tmp_path_factory.mktemp("noise") / "noise.txt").write_bytes(content)
    try:
        assert len(read_rows(read_layout(path)))
    except InputError as error:
        assert str(path) in str(error)


VALUES = np.arange(48.0).reshape(2, 24)
MATRIX = pd.DataFrame(VALUES, ["ENSG00000000001.4", "AP000350.5"], PEOPLE)


@pytest.mark.parametrize(
    "columns",
    [
        {"#chr": "chr1", "start": [99, 199], "end": [100, 200], "id": MATRIX.index},
        {"#Chr": "1", "start": [99, 199], "end": [100, 200], "pid": MATRIX.index, "gid": ".", "strand": ["+", "-"]},
        {"gene": MATRIX.index},
        {"Name": MATRIX.index, "Description": "words"},
    ],
)
def test_expression_layouts(tmp_path, columns):
    table = pd.concat([pd.DataFrame(columns, MATRIX.index), MATRIX[PEOPLE[::-1]].assign(stranger=0)], axis=1)
    table.to_csv(tmp_path / "expression.txt", sep="\t", index=False)
    found = read_expression(tmp_path / "expression.txt", PEOPLE)
    assert (found.samples, found.unmatched) == (PEOPLE[::-1], ["stranger"])
    assert list(found.phenotypes.gene) == ["ENSG00000000001", "AP000350.5"]
    np.testing.assert_equal(found.values, VALUES[:, ::-1])
    assert "start" not in columns or list(found.phenotypes.start) == [100, 200]


def test_a_matrix_with_samples_in_rows_or_with_rs_unnamed_corner(tmp_path):
    MATRIX.T.to_csv(tmp_path / "rows.csv")
    MATRIX.to_csv(tmp_path / "r.txt", sep="\t", index_label=False)
    for name in ("rows.csv", "r.txt"):
        np.testing.assert_equal(read_expression(tmp_path / name, PEOPLE).values, VALUES)


def test_covariates_either_way_round_with_categories_and_gaps(tmp_path):
    table = pd.DataFrame({"age": [*range(23), "NA"], "sex": ["F", "m", "f", "M"] * 6}, PEOPLE).iloc[::-1]
    table.to_csv(tmp_path / "rows.csv", index_label="sample")
    table.T.to_csv(tmp_path / "columns.txt", sep=" ", index_label="id")
    table.reset_index(names="IID").assign(FID=0)[["FID", "IID", "age", "sex"]].to_csv(
        tmp_path / "plink.txt", sep="\t", index=False
    )
    expected = np.column_stack([np.ones(24), [*range(23), NA], [1, 0] * 12, [0, 1] * 12])
    for name in ("rows.csv", "columns.txt", "plink.txt"):
        np.testing.assert_equal(read_covariates(tmp_path / name, PEOPLE), expected)
    table.replace({5: "5 years"}).to_csv(tmp_path / "typo.csv", index_label="sample")
    with pytest.raises(InputError, match="\"age\" mixes numbers with '5 years'"):
        read_covariates(tmp_path / "typo.csv", PEOPLE)


GTF = """#!genome-build GRCh38
chr1\tx\tgene\t101\t400\t.\t-\t.\tgene_id "ENSG00000000001.2"; gene_name "ONE"; gene_type "protein_coding";
chr1\tx\texon\t101\t150\t.\t-\t.\tgene_id "ENSG00000000001.2"; transcript_id "a"; gene_name "ONE";
chr1\tx\texon\t121\t200\t.\t-\t.\tgene_id "ENSG00000000001.2"; transcript_id "b"; gene_name "ONE";
chr1\tx\texon\t301\t400\t.\t-\t.\tgene_id "ENSG00000000001.2"; transcript_id "a"; gene_name "ONE";
chr1\tx\tCDS\t311\t350\t.\t-\t0\tgene_id "ENSG00000000001.2"; transcript_id "a"; gene_name "ONE";
"""
GFF = """##gff-version 3
1\tx\tgene\t101\t400\t.\t-\t.\tID=gene:ENSG00000000001;Name=ONE;biotype=protein_coding
1\tx\tmRNA\t101\t400\t.\t-\t.\tID=transcript:a;Parent=gene:ENSG00000000001;Name=ONE-201
1\tx\texon\t101\t200\t.\t-\t.\tParent=transcript:a;Name=first
1\tx\texon\t301\t400\t.\t-\t.\tParent=transcript:a
1\tx\tCDS\t311\t350\t.\t-\t0\tID=CDS:p;Parent=transcript:a
"""
BED12 = "chr1\t100\t400\tONE\t0\t-\t310\t350\t0\t2\t100,100,\t0,200,\tENSG00000000001\n"


@pytest.mark.parametrize(
    "text", [GTF, GTF.replace(GTF.splitlines(True)[1], ""), GFF, BED12], ids=["gtf", "no gene rows", "gff3", "bed"]
)
def test_gene_models(tmp_path, text):
    genes, exons = read_genes(write(tmp_path / "genes.txt", text))
    assert genes[["gene", "symbol", "chrom", "start", "end", "strand", "tss"]].to_numpy().tolist() == [
        ["ENSG00000000001", "ONE", "1", 101, 400, "-", 400]
    ]
    assert exons[["start", "end", "coding"]].to_numpy().tolist() == [
        [101, 200, False],
        [301, 400, False],
        [311, 350, True],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\nchr7\t1000\t2\t0\nchr7\t501000\t0\t1\n",
        "position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n1000 2 0\n501000 0 1\n",
        "pos\tchr\tcM\n1000\t7\t0\n501000\t7\t1\n",
        "7 . 0 1000\n7 . 1 501000\n",
    ],
)
def test_genetic_maps(tmp_path, text):
    assert read_genetic_map(write(tmp_path / "map_chr7.txt", text)).to_numpy().tolist() == [
        ["7", 1000, 2],
        ["7", 501000, 0],
    ]


@pytest.mark.parametrize(
    "text", ["chr1\t99\t200\n", "CHR,START,END\n1,100,200\n", "chr1:100-200\n", "region\n1:100-200\n"]
)
def test_lists_of_regions(tmp_path, text):
    assert read_regions(write(tmp_path / "regions.txt", text)).to_numpy().tolist() == [["1", 100, 200]]


def test_a_row_without_a_sample_id_shifts_nobody(tmp_path):
    lines = MATRIX.T.to_csv(index_label="sample").splitlines()
    path = write(tmp_path / "rows.csv", "\n".join([*lines[:3], ",999,999", *lines[3:]]))
    np.testing.assert_equal(read_expression(path, PEOPLE).values, VALUES)
    np.testing.assert_equal(read_covariates(path, PEOPLE)[:, 1:], VALUES.T)


def test_plinks_covariates_whose_family_ids_are_the_sample_ids(tmp_path):
    path = write(tmp_path / "plink.txt", "FID IID age\n" + "".join(f"{p} {p} {at}\n" for at, p in enumerate(PEOPLE)))
    assert read_covariates(path, PEOPLE)[:, 1].tolist() == list(range(24))


def test_a_gene_bed_with_numbered_strands_and_a_repeated_name(tmp_path):
    genes, _ = read_genes(
        write(tmp_path / "genes.bed", "1\t100\t400\tY_RNA\t0\t-1\n1\t9000100\t9000400\tY_RNA\t0\t1\n")
    )
    assert genes[["symbol", "tss"]].to_numpy().tolist() == [["Y_RNA", 400], ["Y_RNA", 9000101]]
