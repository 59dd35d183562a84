"""Steps feed the methods and name the tables that they write. A new one is a module here and a line below."""

from .colocalise import COLOCALISE
from .gwas_loci import LOCI
from .qtl import EXPRESSION, GENES
from .reference import REFERENCE
from .summary_loci import SUMMARY_LOCI
from .sumstats import SUMSTATS

STEPS = [
    REFERENCE,
    EXPRESSION,
    SUMSTATS,
    GENES,
    LOCI,
    SUMMARY_LOCI,
    COLOCALISE,
]
