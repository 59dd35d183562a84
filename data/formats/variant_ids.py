"""What a variant's id says: an rsID, or a position with or without alleles."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_ID = (
    r"(?i)^(?P<chrom>(?:chr)?(?:\d{1,2}|X|Y|XY|MT?))[:_-](?P<pos>\d{1,10})"
    r"(?:[:_-](?P<first>[ACGTN]+)[:_/>-](?P<last>[ACGTN]+))?(?:_(?P<build>b3[78]))?(?:[:_].*)?$"
)


def parse_ids(ids: pa.Array) -> dict[str, pa.Array]:
    """`chrom`, `pos`, the `first` and `last` allele and `build`, as text; null where the id does not give one.

    >>> parse_ids(pa.array(["chr1_123_A_G_b38", "1:5", "rs7"]))["last"].to_pylist()
    ['G', None, None]
    """
    found = pc.extract_regex(ids, _ID)
    parts = {field.name: pc.struct_field(found, field.name) for field in found.type}
    return {name: pc.if_else(pc.equal(part, ""), pa.scalar(None, pa.string()), part) for name, part in parts.items()}


def rs_numbers(ids: pa.Array) -> np.ndarray:
    """The number of the first rsID in each field, or 0."""
    is_rs = pc.starts_with(ids, "rs")
    digits = pc.binary_slice(ids.cast(pa.binary()), 2, 20).view(pa.string())
    plain = pc.and_(is_rs, pc.and_(pc.ascii_is_decimal(digits), pc.less(pc.binary_length(digits), 13)))
    numbers = pc.if_else(plain, digits, "0").cast(pa.int64()).to_numpy(zero_copy_only=False, writable=True)
    # The regular expression is ten times slower, so it sees only the fields that might hold a list or a capital.
    rest = np.flatnonzero(numbers == 0)
    rest = rest[pc.match_substring(pc.ascii_lower(ids.take(rest)), "rs").to_numpy(zero_copy_only=False)]
    found = pc.extract_regex(ids.take(rest), r"(?i)(?:^|[^a-z\d])rs(?P<number>\d{1,12})(?:$|\D)")
    numbers[rest] = pc.struct_field(found, "number").cast(pa.int64()).fill_null(0).to_numpy()
    return numbers
