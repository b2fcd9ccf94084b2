# Takes the four text datasets from their Parquet copies on the Hugging Face hub, for when an
# official host is down. Give it to --configfile after your other files. See docs/data.md.
#
# A copy's rows may be in another order, which changes the seeded splits. So a run that has used
# the official files trains its classifiers again.

samplesize:
  datasets:
    imdb: {folder: imdb_hub}
    sst2: {folder: sst2_hub}
    ag_news: {folder: ag_news_hub, columns: null, text_columns: [text]} # title and description
    dbpedia: {folder: dbpedia_14_hub, columns: null}
