# Applied on Monday, 2 March 2026, at 09:00 UTC. A job's first argument lists the outcomes of its attempts.
calendars:
  - name: shop/workdays
    description: Weekdays, before noon
    exclude: [sat, sun, 2026-04-06]
    include: [2026-03-07]
    windows: ["01:00-12:00"]
    zone: Asia/Shanghai

endpoints:
  - name: shop/erp
    url: https://erp.invalid/hook
    headers: ["Authorization: Bearer ${ERP_TOKEN}"]
    expect_text: code
    expect_json: code=0
    concurrency: 4
    timeout: 5s
    paused: true

tasks:
  - name: shop/nightly
    description: Settles the day before
    call: job.end
    args: [succeeded, "{{slot-1d}}"]
    cron: "0 2 * * *"
    zone: Asia/Shanghai
    calendars: [workdays]
    start: "2026-03-04"
    end: "2036-03-04"
    shards: 2
    reduce: job.sum
    tiers: 1h*2
    timeout: 5m
    overlap: queue
    catch_up: latest
  - name: shop/stock
    call: job.end
    args: [failed]
    cron: "0 0 3 * * ?"
    dialect: quartz
    zone: Asia/Shanghai
    start: "2026-03-04"
  - name: shop/report
    call: job.sum
    after: [shop/nightly, shop/stock]
    on: either
    per: day
    zone: Asia/Shanghai
  - name: shop/digest
    call: job.sum
    after: [shop/stock]
    on: failure
    jitter: 12h
  - name: shop/refresh
    call: job.sum
    every: 2d
    broadcast: true
  - name: shop/sweep
    call: job.sum
    delay: 2d
    route: sticky
    labels: [region=eu]
    group: tenant-1
    priority: 5m
    expire: 3d
    on_lost: hold
  - name: shop/launch
    call: job.sum
    at: "2026-03-06T06:00:00Z"
  - name: shop/first-sync
    call: job.end
    args: [failed timed_out snoozed succeeded]
    tiers: 1ms*3
  - name: shop/books
    call: job.end
    args: [permanent]
    manual: true
    tiers: 1m
  - name: shop/archive
    call: job.sum
    after: [shop/books]
  - name: shop/ping
    http: erp
    method: PUT
    headers: ["X-Token: ${ERP_TOKEN}"]
    body: '{"slot":"{{slot}}"}'
    expect_text: code
    expect_json: code=0
    cron: "0 0 1 * *"
    paused: true
    paused_until: "2026-03-20T00:00:00Z"

limits:
  - { app: shop, concurrency: 40 }
  - { app: shop, task: nightly, rate: 100/30d }
  - { app: shop, handler: job.sum, concurrency: 20 }
  - { app: shop, endpoint: erp, concurrency: 2 }
  - { app: shop, group: "*", concurrency: 10 }
