-- Times are epoch seconds, `stay` is a stay's token, and `record` is a topic's JSON as it was published.
CREATE TABLE IF NOT EXISTS source (identity TEXT NOT NULL, first_scored REAL);
CREATE TABLE IF NOT EXISTS offsets (topic TEXT, part INTEGER, next INTEGER, written_at REAL, PRIMARY KEY (topic, part));
CREATE TABLE IF NOT EXISTS erased (digest TEXT PRIMARY KEY, at REAL);
CREATE TABLE IF NOT EXISTS versions (scope TEXT PRIMARY KEY, version INTEGER);

-- Each stay's latest record. `since` is when the patient came to the bed that they are still in.
CREATE TABLE IF NOT EXISTS stays (
    stay TEXT PRIMARY KEY, patient TEXT, ward TEXT, status TEXT, band TEXT, as_of REAL, since REAL, record BLOB
);
CREATE INDEX IF NOT EXISTS stays_by_status ON stays (status, ward);
CREATE INDEX IF NOT EXISTS stays_by_patient ON stays (patient);
CREATE INDEX IF NOT EXISTS stays_by_end ON stays (as_of, patient, ward, stay, status) WHERE status = 'discharged';

-- Who each patient is. `words` and `numbers` are their name and record numbers, as a search compares them.
CREATE TABLE IF NOT EXISTS names (
    patient TEXT PRIMARY KEY, words TEXT, numbers TEXT, written_at REAL, record BLOB
) WITHOUT ROWID;

CREATE TABLE IF NOT EXISTS scores (
    stay TEXT, as_of REAL, id TEXT, band TEXT, chance REAL, record BLOB, UNIQUE (stay, as_of, id)
);

CREATE TABLE IF NOT EXISTS places (stay TEXT, at REAL, ward TEXT, bed TEXT, in_bed INTEGER, PRIMARY KEY (stay, at));
CREATE INDEX IF NOT EXISTS places_by_time ON places (at);

-- The time in beds that patients have since left.
CREATE TABLE IF NOT EXISTS bed_days (
    stay TEXT, ward TEXT, month TEXT, days REAL, PRIMARY KEY (stay, ward, month)
) WITHOUT ROWID;

-- The stays that the board holds under a name, by the token that the census has for them.
CREATE TABLE IF NOT EXISTS named (nameless TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS ward_names (ward TEXT PRIMARY KEY, facility TEXT);

-- When each stay is known to have been in a bed. A file that lacks this had been fed since its first score.
CREATE TABLE IF NOT EXISTS presence (stay TEXT PRIMARY KEY, since REAL, until REAL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS presence_by_start ON presence (since);
CREATE INDEX IF NOT EXISTS presence_by_day ON presence (CAST(since / 86400 AS INTEGER), until);
INSERT OR IGNORE INTO presence
SELECT '', first_scored, (SELECT max(as_of) FROM stays) FROM source WHERE first_scored NOTNULL;

CREATE TABLE IF NOT EXISTS falls (
    fall TEXT PRIMARY KEY, stay TEXT, at REAL, status TEXT, found_at REAL, as_of REAL, record BLOB
);
CREATE INDEX IF NOT EXISTS falls_by_stay ON falls (stay);
CREATE INDEX IF NOT EXISTS falls_by_status ON falls (status, at);

CREATE TABLE IF NOT EXISTS alerts (
    alert TEXT PRIMARY KEY, stay TEXT, ward TEXT, month TEXT, notified INTEGER, open INTEGER, as_of REAL, record BLOB
);
CREATE INDEX IF NOT EXISTS alerts_open ON alerts (stay) WHERE open;

CREATE TABLE IF NOT EXISTS alert_log (id TEXT PRIMARY KEY, stay TEXT, as_of REAL, record BLOB);
CREATE INDEX IF NOT EXISTS alert_log_by_stay ON alert_log (stay, as_of);

-- CDS Hooks cards: each run's count of those it returned, and each card's latest feedback.
CREATE TABLE IF NOT EXISTS cards_shown (run TEXT, month TEXT, kind TEXT, count INTEGER, PRIMARY KEY (run, month, kind));
CREATE TABLE IF NOT EXISTS cards_answered (card TEXT PRIMARY KEY, month TEXT, kind TEXT, outcome TEXT, reason TEXT, at REAL);
CREATE INDEX IF NOT EXISTS cards_by_month ON cards_answered (month, kind, outcome, reason);

-- Running sums, so that the quality page need not add up years of stays.
CREATE TABLE IF NOT EXISTS totals (
    ward TEXT, month TEXT, days REAL, alerts INTEGER, notified INTEGER, PRIMARY KEY (ward, month)
);
CREATE TRIGGER IF NOT EXISTS add_days AFTER INSERT ON bed_days BEGIN
    INSERT INTO totals VALUES (new.ward, new.month, new.days, 0, 0) ON CONFLICT DO UPDATE SET days = days + new.days;
END;
CREATE TRIGGER IF NOT EXISTS remove_days AFTER DELETE ON bed_days BEGIN
    UPDATE totals SET days = days - old.days WHERE ward = old.ward AND month = old.month;
END;
CREATE TRIGGER IF NOT EXISTS add_alert AFTER INSERT ON alerts BEGIN
    INSERT INTO totals VALUES (new.ward, new.month, 0, 1, new.notified)
    ON CONFLICT DO UPDATE SET alerts = alerts + 1, notified = notified + new.notified;
END;
CREATE TRIGGER IF NOT EXISTS add_notification AFTER UPDATE ON alerts WHEN new.notified > old.notified BEGIN
    UPDATE totals SET notified = notified + 1 WHERE ward = new.ward AND month = new.month;
END;

-- The performance page. `band_stays` and `pages` name nobody, and are rebuilt from the census.
CREATE TABLE IF NOT EXISTS band_stays (stay TEXT PRIMARY KEY, until REAL, course BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS band_totals (ward TEXT, month TEXT, days REAL, high REAL, PRIMARY KEY (ward, month));
CREATE TABLE IF NOT EXISTS pages (alert TEXT, at REAL, PRIMARY KEY (alert, at)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS page_totals (ward TEXT, month TEXT, pages INTEGER, PRIMARY KEY (ward, month));

-- Each trained model's risk at each midnight. The totals outlive the rows.
CREATE TABLE IF NOT EXISTS nights (
    stay TEXT, at REAL, model TEXT, ward TEXT, month TEXT, level INTEGER, risk REAL, PRIMARY KEY (stay, at, model)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS night_totals (
    model TEXT, ward TEXT, month TEXT, level INTEGER, nights INTEGER, expected REAL,
    PRIMARY KEY (model, ward, month, level)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS trait_totals (month TEXT, trait TEXT, nights INTEGER, PRIMARY KEY (month, trait));
