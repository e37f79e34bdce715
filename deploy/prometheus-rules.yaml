# Alerts for one center whose nodes are all scraped, with a token for all apps.
groups:
  - name: tierce
    rules:
      - alert: TierceDown
        expr: absent(tierce_build_info)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No node of Tierce answers a scrape."}
      - alert: TierceAppNotScheduled
        expr: max by (app) (tierce_app_scheduled) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No node is scheduling {{ $labels.app }}. See `tierce status`."}
      - alert: TierceAppHeld
        expr: max by (app) (tierce_app_held) == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.app }} is held after a restore, until `tierce app resume`."}
      - alert: TierceCommitsFail
        expr: increase(tierce_commit_failures_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} keeps failing to write to the database."}
      - alert: TierceCommitsSlow
        expr: histogram_quantile(0.99, rate(tierce_commit_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Commits of {{ $labels.instance }} take over a second."}
      - alert: TierceNodeInTrouble
        expr: max by (state) (tierce_nodes{state=~"lost|skewed"}) > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "A node is {{ $labels.state }}. See `tierce status`."}
      - alert: TierceRunsLate
        expr: histogram_quantile(0.99, sum by (app, le) (rate(tierce_run_lateness_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Runs of {{ $labels.app }} start over 30 s late."}
      - alert: TierceRunsFail
        expr: >-
          sum by (app) (rate(tierce_runs_total{state=~"failed|parked"}[15m]))
          / sum by (app) (rate(tierce_runs_total[15m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Over a tenth of the runs of {{ $labels.app }} fail."}
      - alert: TierceRunsParked
        expr: max by (app) (tierce_live_runs{state="parked"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.app }} has {{ $value }} parked runs, which wait for a person."}
      - alert: TierceWorkersGone
        expr: max by (app) (tierce_workers) == 0 and max by (app) (max_over_time(tierce_workers[1d])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.app }} has lost all its workers."}
      - alert: TierceTasksBroken
        expr: max by (app) (tierce_broken_tasks) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.app }} has tasks that cannot fire. See `tierce task list --broken`."}
