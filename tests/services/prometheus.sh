#!/usr/bin/env bash
# A real Prometheus scrapes kvserver, and promtool finds nothing to say.
. tests/support/script.sh
. tests/support/live.sh

start_loaded_kvserver
fetch "http://$address/metrics" | promtool check metrics

cat >"$scratch/prometheus.yml" <<END
global: {scrape_interval: 1s}
scrape_configs: [{job_name: kvserver, static_configs: [{targets: ['$address']}]}]
END
prometheus --config.file="$scratch/prometheus.yml" --storage.tsdb.path="$scratch/data" \
    --web.listen-address=127.0.0.1:0 2>"$scratch/log" &
prometheus=$!
wait_until grep -q 'Server is ready' "$scratch/log"
api=$(sed -n 's/.*msg="Listening on" address=//p' "$scratch/log")/api/v1/query

holds() {
    fetch --data-urlencode "query=$1" "http://$api" | jq -e '.data.result != []' >/dev/null
}
wait_until holds 'up == 1'
wait_until holds 'go_goroutines > 1'
wait_until holds 'rate(go_memstats_alloc_bytes_total[1m]) > 0'
wait_until holds 'rate(process_cpu_seconds_total[1m]) > 0'
wait_until holds 'histogram_quantile(0.99, rate(go_sched_latencies_seconds_bucket[1m])) > 0'
wait_until holds 'go_gc_duration_seconds{quantile="1"} >= 0'
kill "$prometheus"
wait "$prometheus"
stop_loaded_kvserver
