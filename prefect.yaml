# erflow's deployments, for your own Prefect server and work pool. See docs/operations.md.
#
#   prefect work-pool create erflow --type process
#   prefect deploy --all
#   ERFLOW_HOME=/srv/erflow prefect worker start --pool erflow --limit 1
name: erflow

# Nothing to fetch: a worker imports the flows from the erflow that is installed beside it.
pull: []

definitions:
  work_pool: &pool
    name: erflow

deployments:
  - name: default
    entrypoint: flows.benchmark_sweep.benchmark_sweep
    description: A sweep on the built-in generated data.
    work_pool: *pool

  - name: public
    entrypoint: flows.benchmark_sweep.benchmark_sweep
    description: A sweep on the public benchmark sets, downloaded unless ERFLOW_DATA holds them.
    work_pool: *pool
    parameters:
      datasets: [abt_buy, amazon_google, walmart_amazon, dblp_acm, dblp_scholar, beer, itunes_amazon,
        fodors_zagats, dirty_itunes_amazon, dirty_dblp_acm, dirty_dblp_scholar, dirty_walmart_amazon]

  - name: papers
    entrypoint: flows.benchmark_sweep.benchmark_sweep
    description: Every method of both papers beside erflow's own, on the papers' two-table sets.
    work_pool: *pool
    parameters:
      datasets: [abt_buy, amazon_google, walmart_amazon, dblp_acm, dblp_scholar, beer, itunes_amazon,
        fodors_zagats]
      blockers: [ngram, bm25, sparkly, deepblocker, sudowoodo, contriever, splade, colbert]
      matchers: [contrast, cordel, magellan, deepmatcher-sif, deepmatcher-rnn, deepmatcher-attention,
        deepmatcher-hybrid]
      seeds: 1
      config: {label_free: false}

  - name: default
    entrypoint: flows.generalization_study.generalization_study
    description: A study of the papers; `study` says which.
    work_pool: *pool

  - name: default
    entrypoint: flows.nightly_reevaluation.nightly_reevaluation
    description: A sweep on a schedule, compared with its baseline.
    work_pool: *pool
    parameters: {} # such as {datasets: [abt_buy], seeds: 5, notify: slack-webhook/alerts}
    schedules:
      - slug: nightly
        cron: 0 2 * * *
        timezone: UTC

  - name: default
    entrypoint: flows.resolve.resolve
    description: Link or deduplicate your own tables.
    work_pool: *pool
