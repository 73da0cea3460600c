-- The keys in this database were made for the tests alone.
CREATE TABLE tenant (name TEXT, seed TEXT, schema_version INTEGER);
INSERT INTO tenant VALUES ('stopped', '5b64d07dc48996b27c686fac9534f0e0c33b623b0252f40a19c5dc10f0824fb5', 1);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO settings VALUES ('policy', '{"trustedIssuers":["b9df896d052495d9c734683dd561ba8ce66d29528ccbbe296c7c10243d56df7c"]}');
INSERT INTO settings VALUES ('catalog', '{"actuators":{}}');
INSERT INTO settings VALUES ('emergency_stop', 'a drill');
CREATE TABLE keys (
     id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, role TEXT NOT NULL, name TEXT NOT NULL,
     json TEXT NOT NULL);
INSERT INTO keys VALUES ('key_962939f4ff7659d4', 'abd692043ecdcd633ad3399f535f7baca5d151c06859c445e7ea4edca06849f2', 'admin', 'root', '{"id":"key_962939f4ff7659d4","name":"root","role":"admin"}');
INSERT INTO keys VALUES ('key_e22998ff24fb96e6', '55dcb280f7fec8e98dc97ab174ad45a24f78c55abf9d962d4e41d1f31912253b', 'approver', 'alice', '{"id":"key_e22998ff24fb96e6","name":"alice","role":"approver","public_key":"2af9d65ee8d7ba75cbc27f072cf9c061e38c78030db837b35b0d22148b56c0a9","seed":"bf43b7234a4eae8cc662c6971a1647d7e4c14f735779eb03fcabf996ca45aa13"}');
INSERT INTO keys VALUES ('key_272840c56300944d', '9db1ba4024b3adff587a1fd607fa98fed9878f687de47f9b57c5c2969f9e10d8', 'agent', 'bot', '{"id":"key_272840c56300944d","capability":"{\"expires_at\":1798957177,\"id\":\"default\",\"issued_at\":1798867177,\"issuer\":\"b9df896d052495d9c734683dd561ba8ce66d29528ccbbe296c7c10243d56df7c\",\"schema\":\"chio.capability.v1\",\"scope\":{\"grants\":[{\"operations\":[\"invoke\"],\"server_id\":\"*\",\"tool_name\":\"*\"}]},\"signature\":\"fd8bf944899196c355b7c6db05c3324eb9bf819ed302ba00300a865dfa42572004d0f22c4ad5a7ea02773bcd4e1a3bd9151c101ac7d98a7427afd7ea6e3dce06\",\"subject\":\"0dfc5f54f034f4908b29b72482cd0e7394016daf86a2bfb0ff2eab684f666b29\"}","filesystem_roots":["/workspace"],"model":{"model_id":"a-model","safety_tier":"standard"},"name":"bot","role":"agent","subject":"0dfc5f54f034f4908b29b72482cd0e7394016daf86a2bfb0ff2eab684f666b29"}');
CREATE INDEX keys_by_name ON keys (role, name);
CREATE TABLE tokens (
     digest TEXT PRIMARY KEY, id TEXT NOT NULL, subject TEXT NOT NULL, scope_hash TEXT NOT NULL,
     expires_at REAL NOT NULL, json TEXT NOT NULL);
CREATE INDEX tokens_by_id ON tokens (id, subject, expires_at);
CREATE TABLE revocations (capability_id TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE actions (
     seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, principal TEXT NOT NULL,
     request_id TEXT NOT NULL, status TEXT NOT NULL, due_at REAL, joinable_by TEXT,
     json TEXT NOT NULL, UNIQUE (principal, request_id));
INSERT INTO actions VALUES (1, 'act_01a2d50dc0342ab8d6a9ac980ca3f833', 'agent:bot', 'stopped', 'denied', NULL, NULL, '{"id":"act_01a2d50dc0342ab8d6a9ac980ca3f833","request_id":"stopped","status":"denied","decision":"deny","checks":[{"name":"emergency_stop","passed":false,"detail":"kernel emergency stop active"}],"blocking_reasons":["kernel emergency stop active"],"effective_risk":"low","approval_required_at":"high","review_route":null,"authenticated_principal":"agent:bot","policy_hash":"60502b713cd0edb5555cd7ae9b228bc39881ab164a39a34277c472c4fb729cb1","catalog_hash":"f9305a7dee4621eadacca975810ff9c4209b9dcba751e8c138aeea2f36976447","audit_ref":"4aae3399698e5da44d5e7c5cf556debf925d58af3f0c06d2542b5878c99fcb29","created_at":1798870777,"proposal":null,"result":null,"key_id":"key_272840c56300944d","call_hash":"e49f23829a7c1b3385f8b2aca82caf50eac53984186851b50fea9d4130a87c81","is_joinable":false,"evidence":[],"hold":{},"approvals":[],"attempts":0,"due_at":null,"event_hashes":["36311b0d540267c14a1058c2f397151101c15c3de97790c611ca543e3ce62789","4aae3399698e5da44d5e7c5cf556debf925d58af3f0c06d2542b5878c99fcb29"],"receipt_seq":1,"head":{"action_id":"act_01a2d50dc0342ab8d6a9ac980ca3f833","size":2,"merkle_root":"0xf95405de8c075841894bd0748e1b323ef3a8a491636bf3870985ca199adc0730","kernel_key":"b7b984a4cab9f460a745b660f58eb081b447e09e3da6b4cbd9d6fc19cacbf987","signature":"cdd2b0e75ca32530d0921b2c7511f9c3dfaad98e94240b72ae90e1567262845fe95655e9523383b36e671174891072effbe78869dbf8d07e487a9e7b2dac9303"}}');
CREATE INDEX actions_by_status ON actions (status);
CREATE INDEX actions_due ON actions (status, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX actions_joinable ON actions (principal, joinable_by) WHERE joinable_by IS NOT NULL;
CREATE TABLE events (
     action_id TEXT NOT NULL, seq INTEGER NOT NULL, json TEXT NOT NULL,
     PRIMARY KEY (action_id, seq));
INSERT INTO events VALUES ('act_01a2d50dc0342ab8d6a9ac980ca3f833', 0, '{"seq":0,"type":"proposal_received","at":1798870777,"data":{"action_id":"act_01a2d50dc0342ab8d6a9ac980ca3f833","request_id":"stopped","authenticated_principal":"agent:bot","actuator":"s","operation":"note","parameters":{}},"prev_hash":null,"hash":"36311b0d540267c14a1058c2f397151101c15c3de97790c611ca543e3ce62789"}');
INSERT INTO events VALUES ('act_01a2d50dc0342ab8d6a9ac980ca3f833', 1, '{"seq":1,"type":"verdict","at":1798870777,"data":{"status":"denied","decision":"deny","checks":[{"name":"emergency_stop","passed":false,"detail":"kernel emergency stop active"}],"blocking_reasons":["kernel emergency stop active"],"effective_risk":"low","review_route":null,"approval_required_at":"high","policy_hash":"60502b713cd0edb5555cd7ae9b228bc39881ab164a39a34277c472c4fb729cb1","catalog_hash":"f9305a7dee4621eadacca975810ff9c4209b9dcba751e8c138aeea2f36976447","receipt":{"action":{"parameter_hash":"44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a","parameters":{}},"actor_chain":[{"actor_id":"agent:bot","actor_kind":"agent"}],"boundary_class":"prevent","capability_id":"","content_hash":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","decision":{"guard":"kernel","reason":"kernel emergency stop active","verdict":"deny"},"id":"72e948a1f7ac10949798943f2546072fb3d45fe20ad1b75f1a608a3628e8f08a","kernel_key":"b7b984a4cab9f460a745b660f58eb081b447e09e3da6b4cbd9d6fc19cacbf987","metadata":{"action_id":"act_01a2d50dc0342ab8d6a9ac980ca3f833","request_id":"stopped","catalog_hash":"f9305a7dee4621eadacca975810ff9c4209b9dcba751e8c138aeea2f36976447","chio_receipt_signing_nonce":"act_01a2d50dc0342ab8d6a9ac980ca3f833"},"policy_hash":"60502b713cd0edb5555cd7ae9b228bc39881ab164a39a34277c472c4fb729cb1","receipt_kind":"mediated_decision","redaction_mode":"none","signature":"a6a62051c89aafa29de6313df2ec6495b341b264eb9d973b798c37ef666e894ce965055fb971188944c1cf34c724e705e8eb6c7d8736656111dfcc835bb73904","tenant_id":"stopped","timestamp":1798870777,"tool_name":"note","tool_origin":"caller_executed","tool_server":"s","trust_level":"mediated"}},"prev_hash":"36311b0d540267c14a1058c2f397151101c15c3de97790c611ca543e3ce62789","hash":"4aae3399698e5da44d5e7c5cf556debf925d58af3f0c06d2542b5878c99fcb29"}');
CREATE TABLE notices (
     action_id TEXT PRIMARY KEY, attempts INTEGER NOT NULL, due_at REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE consumed (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE nonces (id TEXT PRIMARY KEY, expires_at INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX nonces_by_expiry ON nonces (expires_at);
CREATE TABLE budgets (
     capability_id TEXT NOT NULL, grant_index INTEGER NOT NULL, invocations INTEGER NOT NULL,
     cost INTEGER NOT NULL, PRIMARY KEY (capability_id, grant_index)) WITHOUT ROWID;
CREATE TABLE accounts (
     id TEXT PRIMARY KEY, reserved INTEGER NOT NULL, captured INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE leases (
     parent_id TEXT NOT NULL, child_id TEXT NOT NULL, share INTEGER NOT NULL,
     holders INTEGER NOT NULL, PRIMARY KEY (parent_id, child_id)) WITHOUT ROWID;
