"""Every sample-size table, by its name."""

from lowshot.report.samplesize_claims import claims, claims_evidence
from lowshot.report.samplesize_forecaster import forecaster
from lowshot.report.samplesize_paper import table1, table2, table3, table4, table5, table6
from lowshot.report.samplesize_refit import refit_errors, refit_saturation

_PAPERS = (table1, table2, table3, table4, table5, table6)
_OURS = (claims, claims_evidence, refit_errors, refit_saturation, forecaster)

TABLES = {table.__name__: table for table in (*_PAPERS, *_OURS)}
