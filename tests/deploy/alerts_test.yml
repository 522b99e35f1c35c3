# For `promtool test rules`. Every alert must fire in one case, and none on a healthy system.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1h
tests:
  - name: healthy for nine days
    interval: 5m
    input_series:
      - {series: 'fallwatch_ready{role="ingest"}', values: 1+0x2600}
      - {series: 'fallwatch_ready{role="score"}', values: 1+0x2600}
      - {series: 'fallwatch_ready{role="notes"}', values: 1+0x2600}
      - {series: 'fallwatch_ready{role="gateway"}', values: 1+0x2600}
      - {series: 'fallwatch_last_message_timestamp_seconds{feed="adt"}', values: 0+300x2600}
      - {series: 'fallwatch_delivery_failing_seconds{receiver="fhir"}', values: 3+0x2600}
      - {series: 'fallwatch_deliveries_set_aside{receiver="fhir"}', values: 0+0x2600}
      - {series: fallwatch_lost_input_records, values: 0+0x2600}
      - {series: 'fallwatch_lag_records{role="score"}', values: 2+0x2600}
      - {series: 'fallwatch_latency_seconds_sum{role="score"}', values: 0+1x2600}
      - {series: 'fallwatch_latency_seconds_count{role="score"}', values: 0+100x2600}
      - {series: fallwatch_messages_total, values: 0+100x2600}
      - {series: fallwatch_unmapped_codes_total, values: 0+30x2600}
      - {series: fallwatch_dead_letters_total, values: 0+0.1x2600}
      - {series: fallwatch_census, values: 400+0x2600}
      - {series: 'fallwatch_alerts_total{priority="notify"}', values: 0+0.1x2600}
      - {series: 'fallwatch_scores_total{band="high"}', values: 0+20x2600}
      - {series: 'fallwatch_scores_total{band="low"}', values: 0+80x2600}
      - {series: 'fallwatch_cds_calls_total{status="200"}', values: 0+100x2600}
      - {series: 'fallwatch_cds_calls_total{status="401"}', values: 0+1x2600}
      - {series: 'fallwatch_cds_cards_total{kind="unchecked"}', values: 0+5x2600}
    promql_expr_test:
      - {expr: 'count(count_over_time(ALERTS[9d]))', eval_time: 9d, exp_samples: []}
  - name: everything goes wrong on the eighth day
    interval: 5m
    input_series:
      - {series: 'fallwatch_ready{role="ingest"}', values: 1+0x2300 0+0x300}
      - {series: 'fallwatch_ready{role="score"}', values: 1+0x2600}
      - {series: 'fallwatch_ready{role="gateway"}', values: 1+0x2400}
      - {series: 'fallwatch_ready{role="score", instance="second"}', values: 1+0x2300 0+0x300}
      - {series: 'fallwatch_delivery_failing_seconds{receiver="fhir"}', values: 0+0x2300 0+300x300}
      - {series: 'fallwatch_deliveries_set_aside{receiver="fhir"}', values: 0+0x2300 1+0x300}
      - {series: fallwatch_lost_input_records, values: 0+0x2300 7+0x300}
      - {series: 'fallwatch_last_message_timestamp_seconds{feed="adt"}', values: 0+300x2300}
      - {series: 'fallwatch_lag_records{role="score"}', values: 2+0x2600}
      - {series: 'fallwatch_latency_seconds_sum{role="score"}', values: 0+1x2300 2300+50000x300}
      - {series: 'fallwatch_latency_seconds_count{role="score"}', values: 0+100x2600}
      - {series: fallwatch_messages_total, values: 0+100x2600}
      - {series: fallwatch_unmapped_codes_total, values: 0+10x2300 23000+90x300}
      - {series: fallwatch_dead_letters_total, values: 0+0x2300 0+5x300}
      - {series: fallwatch_census, values: 400+0x2300 100+0x300}
      - {series: 'fallwatch_unread_patients{kind="drug"}', values: 30+0x2600}
      - {series: fallwatch_wrong_times_total, values: 0+0x2300 0+5x300}
      - {series: 'fallwatch_alerts_total{priority="notify"}', values: 0+0x2300 0+5x300}
      - {series: 'fallwatch_scores_total{band="high"}', values: 0+20x2300 46000+200x300}
      - {series: 'fallwatch_scores_total{band="low"}', values: 0+80x2600}
      - {series: 'fallwatch_cds_calls_total{status="200"}', values: 0+100x2600}
      - {series: 'fallwatch_cds_calls_total{status="401"}', values: 0+0x2300 0+30x300}
      - {series: 'fallwatch_cds_cards_total{kind="unchecked"}', values: 0+0x2300 0+60x300}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8d12h
        exp_samples:
          - {labels: '{alertname="FallwatchNoWorker"}', value: 2}
          - {labels: '{alertname="FallwatchRoleGone"}', value: 1}
          - {labels: '{alertname="FallwatchFeedSilent"}', value: 1}
          - {labels: '{alertname="FallwatchBehind"}', value: 1}
          - {labels: '{alertname="FallwatchDeadLetters"}', value: 1}
          - {labels: '{alertname="FallwatchUnmappedCodes"}', value: 1}
          - {labels: '{alertname="FallwatchUnread"}', value: 1}
          - {labels: '{alertname="FallwatchWrongTimes"}', value: 1}
          - {labels: '{alertname="FallwatchCensusFell"}', value: 1}
          - {labels: '{alertname="FallwatchManyNotifications"}', value: 1}
          - {labels: '{alertname="FallwatchScoresShifted"}', value: 1}
          - {labels: '{alertname="FallwatchNotReady"}', value: 1}
          - {labels: '{alertname="FallwatchDeliveryStuck"}', value: 1}
          - {labels: '{alertname="FallwatchCdsRefusing"}', value: 1}
          - {labels: '{alertname="FallwatchCdsUnchecked"}', value: 1}
          - {labels: '{alertname="FallwatchSetAside"}', value: 1}
          - {labels: '{alertname="FallwatchInputLost"}', value: 1}
