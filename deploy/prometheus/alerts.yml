# docs/monitoring.md says what to do about each alert. Every node reports the
# sequences, so those rules take the maximum, and fire once for a cluster.
groups:
  - name: allot
    rules:
      # Starts from up, so that it also fires when no node can be scraped.
      - alert: AllotNoLeader
        expr: count by (cluster) (up{job="allot"}) unless on (cluster) allot_is_leader == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster }} has no leader, and grants nothing."

      - alert: AllotMemberDown
        expr: max by (cluster, member) (allot_member_up) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Member {{ $labels.member }} is down, or cut off from the leader."

      - alert: AllotScrapeFailing
        expr: max by (cluster, instance) (up{job=~"allot|allot-gateway"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: AllotSequenceNearEnd
        expr: max by (cluster, sequence) (allot_sequence_used_ratio) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sequence {{ $labels.sequence }} is {{ $value | humanizePercentage }} used."

      - alert: AllotSequenceAlmostExhausted
        expr: max by (cluster, sequence) (allot_sequence_used_ratio) > 0.95
        labels: {severity: critical}
        annotations:
          summary: "Sequence {{ $labels.sequence }} is {{ $value | humanizePercentage }} used."

      - alert: AllotWorkersRunningOut
        expr: max by (cluster, sequence) (allot_snowflake_workers_in_use / allot_snowflake_workers) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the workers of {{ $labels.sequence }} are leased."

      - alert: AllotSequenceRewound
        expr: max by (cluster) (allot_sequences_rewound) > 0
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster }} may issue IDs again. Run allot status for the cure."

      # A quarter of the default heartbeat timeout.
      - alert: AllotSlowFsync
        expr: histogram_quantile(0.99, sum by (cluster, instance, le) (rate(allot_fsync_duration_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the log appends on {{ $labels.instance }} take more than 100 ms."

      - alert: AllotCertificateExpiring
        expr: min by (cluster, instance) (allot_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than 14 days left."
