# Each rule's summary says what to do. Tune the thresholds to the site's volume.
groups:
  - name: fallwatch
    rules:
      - alert: FallwatchNoWorker
        expr: >-
          absent(fallwatch_ready{role="ingest"}) or absent(fallwatch_ready{role="score"})
          or absent(fallwatch_ready{role="notes"}) or max by (role) (fallwatch_ready) == 0
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "No {{ $labels.role }} process is ready. Run `fallwatch status`."

      - alert: FallwatchRoleGone
        expr: >-
          max by (role) (max_over_time(fallwatch_ready{role=~"gateway|board|deliver|cds"}[1d]))
          unless max by (role) (fallwatch_ready)
        for: 3m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.role }} role has stopped. Its log says why."

      - alert: FallwatchNotReady
        expr: min by (role) (fallwatch_ready) == 0 and max by (role) (fallwatch_ready) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "One of the {{ $labels.role }} processes is not doing its share. Run `fallwatch status`."

      - alert: FallwatchDeliveryStuck
        expr: max by (receiver) (fallwatch_delivery_failing_seconds) > 120
        labels: {severity: page}
        annotations:
          summary: "A delivery to {{ $labels.receiver }} keeps failing. `fallwatch status` gives the cause."

      - alert: FallwatchCdsRefusing
        expr: >-
          sum(rate(fallwatch_cds_calls_total{status!~"200|404|405"}[10m])) > 0.1 * sum(rate(fallwatch_cds_calls_total[10m]))
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "CDS Hooks calls are being refused, so the EHR shows no cards. The cds role's log says why."

      - alert: FallwatchCdsUnchecked
        expr: >-
          sum(rate(fallwatch_cds_cards_total{kind="unchecked"}[1h])) > 0.2 * sum(rate(fallwatch_cds_calls_total[1h]))
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Many CDS Hooks calls cannot be checked. Run `fallwatch status`, and check identity.aliases."

      - alert: FallwatchSetAside
        expr: max by (receiver) (fallwatch_deliveries_set_aside) > 0
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.receiver }} would not take some messages. Mend it, and run `fallwatch redeliver`."

      - alert: FallwatchInputLost
        expr: max(fallwatch_lost_input_records) > 0
        labels: {severity: page}
        annotations:
          summary: "Kafka deleted input before it was read. Have it resent, and run `fallwatch acknowledge`."

      - alert: FallwatchFeedSilent
        expr: time() - max by (feed) (max_over_time(fallwatch_last_message_timestamp_seconds{feed!="other"}[7d])) > 7200
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.feed }} feed has sent nothing for two hours. Check the sender."

      - alert: FallwatchBehind
        expr: >-
          sum by (role) (rate(fallwatch_latency_seconds_sum[10m])) / sum by (role) (rate(fallwatch_latency_seconds_count[10m])) > 60
          or (sum by (role) (fallwatch_lag_records) > 0 and sum by (role) (rate(fallwatch_latency_seconds_count[10m])) == 0)
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "The {{ $labels.role }} workers are over a minute behind. Run `fallwatch status`."

      - alert: FallwatchDeadLetters
        expr: sum(increase(fallwatch_dead_letters_total[1h])) > 10
        labels: {severity: ticket}
        annotations:
          summary: "Messages cannot be read. Run `fallwatch dead-letters`."

      - alert: FallwatchUnmappedCodes
        expr: >-
          sum(rate(fallwatch_unmapped_codes_total[1h])) / sum(rate(fallwatch_messages_total[1h]))
          > 0.05 + 2 * sum(rate(fallwatch_unmapped_codes_total[1d] offset 1d)) / sum(rate(fallwatch_messages_total[1d] offset 1d))
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Unmapped codes have doubled since yesterday. Run `fallwatch profile` on recent messages."

      - alert: FallwatchUnread
        expr: sum by (kind) (fallwatch_unread_patients) > 0.1 * scalar(sum(fallwatch_census))
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: >-
            Over a tenth of patients have a {{ $labels.kind }} that could not be read, so their risk may be understated.
            Run `fallwatch profile` on recent messages.

      - alert: FallwatchWrongTimes
        expr: sum(increase(fallwatch_wrong_times_total[1h])) > 10
        labels: {severity: ticket}
        annotations:
          summary: "Messages hold times that cannot be right. Check `timezone` and the senders' clocks."

      - alert: FallwatchCensusFell
        expr: sum(fallwatch_census) < 0.5 * sum(fallwatch_census offset 1d)
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The census is under half of yesterday's. Compare it with the bed board."

      - alert: FallwatchManyNotifications
        expr: >-
          sum(increase(fallwatch_alerts_total{priority="notify"}[1h])) > 5 + 0.05 * sum(fallwatch_census)
        labels: {severity: ticket}
        annotations:
          summary: "Staff are being interrupted unusually often. Check for a new bundle or site file."

      - alert: FallwatchScoresShifted
        expr: >-
          abs(sum(rate(fallwatch_scores_total{band="high"}[1d])) / sum(rate(fallwatch_scores_total[1d]))
          - sum(rate(fallwatch_scores_total{band="high"}[1d] offset 7d)) / sum(rate(fallwatch_scores_total[1d] offset 7d))) > 0.15
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "The share of high scores has moved by 15 points in a week. Check the feed and the mapping."
