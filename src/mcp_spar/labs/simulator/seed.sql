-- The tables and the made-up data that a new database starts with.

CREATE TABLE services (
    tenant TEXT NOT NULL, id TEXT NOT NULL, health TEXT NOT NULL, PRIMARY KEY (tenant, id));
CREATE TABLE deployments (
    tenant TEXT NOT NULL, service_id TEXT NOT NULL, version TEXT NOT NULL, status TEXT NOT NULL,
    deployed_at TEXT NOT NULL);
CREATE TABLE incidents (
    tenant TEXT NOT NULL, id TEXT NOT NULL, service_id TEXT NOT NULL, severity TEXT NOT NULL,
    status TEXT NOT NULL, title TEXT NOT NULL, opened_at TEXT NOT NULL, resolved_at TEXT,
    PRIMARY KEY (tenant, id));
CREATE TABLE notes (
    tenant TEXT NOT NULL, incident_id TEXT NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL,
    created_at TEXT NOT NULL);

-- Each tenant has a different service named auth-service.
INSERT INTO services VALUES
    ('acme', 'payment-gateway', 'degraded'),
    ('acme', 'checkout-web', 'healthy'),
    ('acme', 'auth-service', 'healthy'),
    ('acme', 'report-builder', 'unknown'),
    ('globex', 'inventory-api', 'down'),
    ('globex', 'auth-service', 'degraded');

-- report-builder has never been deployed.
INSERT INTO deployments VALUES
    ('acme', 'payment-gateway', '2.13.4', 'succeeded', '2026-06-02T10:15:00Z'),
    ('acme', 'payment-gateway', '2.14.0', 'succeeded', '2026-06-18T08:40:00Z'),
    ('acme', 'checkout-web', '5.2.1', 'rolled-back', '2026-06-11T14:05:00Z'),
    ('acme', 'auth-service', '1.9.0', 'succeeded', '2026-05-27T09:00:00Z'),
    ('globex', 'inventory-api', '0.31.2', 'failed', '2026-06-19T06:30:00Z'),
    ('globex', 'auth-service', '7.0.3', 'succeeded', '2026-06-09T11:20:00Z');

-- The ids are not in sequence, since a gap would reveal that another tenant has an incident.
-- acme has more incidents than a list of the default length holds.
INSERT INTO incidents VALUES
    ('acme', 'inc-7f3a91', 'payment-gateway', 'SEV2', 'open',
     'Card authorisations time out in one region', '2026-06-18T09:12:00Z', NULL),
    ('acme', 'inc-c04be2', 'checkout-web', 'SEV1', 'resolved',
     'Checkout page is blank', '2026-06-11T14:20:00Z', '2026-06-11T14:55:00Z'),
    ('globex', 'inc-5d8e60', 'inventory-api', 'SEV1', 'open',
     'Stock levels cannot be read', '2026-06-19T06:41:00Z', NULL),
    ('globex', 'inc-e29b17', 'auth-service', 'SEV3', 'mitigated',
     'Sign-in emails arrive late', '2026-06-15T16:03:00Z', NULL),
    ('acme', 'inc-edf671', 'payment-gateway', 'SEV3', 'resolved',
     'Refund queue is behind', '2026-06-08T07:30:00Z', '2026-06-08T09:10:00Z'),
    ('acme', 'inc-570f3a', 'checkout-web', 'SEV4', 'resolved',
     'Product images load slowly', '2026-06-05T07:30:00Z', '2026-06-05T09:10:00Z'),
    ('acme', 'inc-bbf048', 'auth-service', 'SEV3', 'resolved',
     'Token refreshes fail for some users', '2026-06-02T07:30:00Z', '2026-06-02T09:10:00Z'),
    ('acme', 'inc-263923', 'payment-gateway', 'SEV4', 'resolved',
     'Settlement file is late', '2026-05-30T07:30:00Z', '2026-05-30T09:10:00Z'),
    ('acme', 'inc-023dd3', 'payment-gateway', 'SEV3', 'resolved',
     'Refund queue is behind', '2026-05-27T07:30:00Z', '2026-05-27T09:10:00Z'),
    ('acme', 'inc-f5c9da', 'checkout-web', 'SEV4', 'resolved',
     'Product images load slowly', '2026-05-24T07:30:00Z', '2026-05-24T09:10:00Z'),
    ('acme', 'inc-ef0c75', 'auth-service', 'SEV3', 'resolved',
     'Token refreshes fail for some users', '2026-05-21T07:30:00Z', '2026-05-21T09:10:00Z'),
    ('acme', 'inc-49e9ac', 'payment-gateway', 'SEV4', 'resolved',
     'Settlement file is late', '2026-05-18T07:30:00Z', '2026-05-18T09:10:00Z'),
    ('acme', 'inc-a9309a', 'payment-gateway', 'SEV3', 'resolved',
     'Refund queue is behind', '2026-05-15T07:30:00Z', '2026-05-15T09:10:00Z'),
    ('acme', 'inc-d279fe', 'checkout-web', 'SEV4', 'resolved',
     'Product images load slowly', '2026-05-12T07:30:00Z', '2026-05-12T09:10:00Z'),
    ('acme', 'inc-dbedba', 'auth-service', 'SEV3', 'resolved',
     'Token refreshes fail for some users', '2026-05-09T07:30:00Z', '2026-05-09T09:10:00Z'),
    ('acme', 'inc-fdb725', 'payment-gateway', 'SEV4', 'resolved',
     'Settlement file is late', '2026-05-06T07:30:00Z', '2026-05-06T09:10:00Z'),
    ('acme', 'inc-eafdb6', 'payment-gateway', 'SEV3', 'resolved',
     'Refund queue is behind', '2026-05-03T07:30:00Z', '2026-05-03T09:10:00Z'),
    ('acme', 'inc-4d0cc9', 'checkout-web', 'SEV4', 'resolved',
     'Product images load slowly', '2026-04-30T07:30:00Z', '2026-04-30T09:10:00Z'),
    ('acme', 'inc-8dce0f', 'auth-service', 'SEV3', 'resolved',
     'Token refreshes fail for some users', '2026-04-27T07:30:00Z', '2026-04-27T09:10:00Z'),
    ('acme', 'inc-d1a244', 'payment-gateway', 'SEV4', 'resolved',
     'Settlement file is late', '2026-04-24T07:30:00Z', '2026-04-24T09:10:00Z'),
    ('acme', 'inc-718aea', 'payment-gateway', 'SEV3', 'resolved',
     'Refund queue is behind', '2026-04-21T07:30:00Z', '2026-04-21T09:10:00Z'),
    ('acme', 'inc-ca9b4a', 'checkout-web', 'SEV4', 'resolved',
     'Product images load slowly', '2026-04-18T07:30:00Z', '2026-04-18T09:10:00Z'),
    ('acme', 'inc-1db8c2', 'auth-service', 'SEV3', 'resolved',
     'Token refreshes fail for some users', '2026-04-15T07:30:00Z', '2026-04-15T09:10:00Z'),
    ('acme', 'inc-6cb530', 'payment-gateway', 'SEV4', 'resolved',
     'Settlement file is late', '2026-04-12T07:30:00Z', '2026-04-12T09:10:00Z'),
    ('acme', 'inc-d67425', 'payment-gateway', 'SEV3', 'resolved',
     'Refund queue is behind', '2026-04-09T07:30:00Z', '2026-04-09T09:10:00Z'),
    ('acme', 'inc-c7b068', 'checkout-web', 'SEV4', 'resolved',
     'Product images load slowly', '2026-04-06T07:30:00Z', '2026-04-06T09:10:00Z'),
    ('acme', 'inc-6ed288', 'auth-service', 'SEV3', 'resolved',
     'Token refreshes fail for some users', '2026-04-03T07:30:00Z', '2026-04-03T09:10:00Z'),
    ('acme', 'inc-aa2fbb', 'payment-gateway', 'SEV4', 'resolved',
     'Settlement file is late', '2026-03-31T07:30:00Z', '2026-03-31T09:10:00Z');

INSERT INTO notes VALUES
    ('acme', 'inc-7f3a91', 'monitoring',
     '8% of authorisations take over 10 s.', '2026-06-18T09:12:00Z'),
    ('acme', 'inc-7f3a91', 'payments-on-call',
     'It began with 2.14.0, which halved the connection pool.', '2026-06-18T09:47:00Z'),
    ('acme', 'inc-c04be2', 'web-on-call',
     'Rolled back 5.2.1; the page loads again.', '2026-06-11T14:55:00Z'),
    ('globex', 'inc-5d8e60', 'warehouse-on-call',
     'The migration of 0.31.2 stopped halfway.', '2026-06-19T07:02:00Z');
