BEGIN TRANSACTION;
CREATE TABLE aggregates (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "aggregates" VALUES('18353354-4e55-41e0-aafc-46151064865d','{"id":"18353354-4e55-41e0-aafc-46151064865d","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798226916.167}');
INSERT INTO "aggregates" VALUES('4e605a80-c131-4c84-8821-ee2acb54a7e9','{"id":"4e605a80-c131-4c84-8821-ee2acb54a7e9","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798226916.167}');
INSERT INTO "aggregates" VALUES('832a08bb-f759-4860-95d0-ae40492b46c5','{"id":"832a08bb-f759-4860-95d0-ae40492b46c5","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798226916.167}');
INSERT INTO "aggregates" VALUES('c332a74a-67a2-404a-a213-0a0dfb5c86e9','{"id":"c332a74a-67a2-404a-a213-0a0dfb5c86e9","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798226916.574}');
INSERT INTO "aggregates" VALUES('d8844a48-cf2d-4b27-8209-2f12b0aeef39','{"id":"d8844a48-cf2d-4b27-8209-2f12b0aeef39","number":5,"name":"spare","created_at":1798226916.196}');
INSERT INTO "aggregates" VALUES('ea3a4c46-9e63-48c1-ab1e-a0199701340f','{"id":"ea3a4c46-9e63-48c1-ab1e-a0199701340f","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798226916.167}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('2');
CREATE TABLE change_log (
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	parent_stamp BIGINT NOT NULL, 
	body TEXT, 
	PRIMARY KEY (revision)
);
INSERT INTO "change_log" VALUES(1,1315446823965821467,0,'[["secrets","database-id",{"id":"database-id","value":"3b32dea6648bdd2e46c21b9c96294753"}],["secrets","opaque-id-key",{"id":"opaque-id-key","value":"79814f902462fc6043e676902a4bf108"}]]');
INSERT INTO "change_log" VALUES(2,5078991078559901981,1315446823965821467,'[["sequences","Token",{"id":"Token","last":6}],["tokens","0b5186f7-fcfb-413e-b3c8-c2f0ac31f6f2",{"id":"0b5186f7-fcfb-413e-b3c8-c2f0ac31f6f2","number":1,"name":"reader","digest":"f308e2b6de66c7b6cd26954d49ad96cfbdb71be2ae11727d84b3367c6bc59533","project":"acme","role":"reader","created_at":1798226916.163}],["tokens","95d3674d-84de-4847-a46c-74940e9a7c89",{"id":"95d3674d-84de-4847-a46c-74940e9a7c89","number":2,"name":"member","digest":"004a733524b3dbb03fbd5dd6cbecc0ff8a70ac5a1a1a6885a91446dd6a01bee9","project":"acme","role":"member","created_at":1798226916.163}],["tokens","3e7cc890-d7da-4fce-a7c4-6bf380347f59",{"id":"3e7cc890-d7da-4fce-a7c4-6bf380347f59","number":3,"name":"service","digest":"1546edf12afdc78b454fa0cfaa208a63ef0f0a7ea57ab80499b3dbce88963b8a","project":"acme","role":"service","created_at":1798226916.163}],["tokens","151c59da-7c93-43eb-8aa5-13879ba175f5",{"id":"151c59da-7c93-43eb-8aa5-13879ba175f5","number":4,"name":"admin","digest":"867c8a046e57b345252484e7052e7fe44a29e8cfbb631bd167c19f30edc15a76","project":"acme","role":"admin","created_at":1798226916.163}],["tokens","6e5a9769-8920-44c3-b6cd-dd8e8a177f32",{"id":"6e5a9769-8920-44c3-b6cd-dd8e8a177f32","number":5,"name":"stranger","digest":"1305d6c2a92d34a6d728fa07bdb78395f5a245192bb31fe6f3087e533a58fabd","project":"bolt","role":"member","created_at":1798226916.163}],["tokens","82b10cfc-404f-4fe6-9da9-cf3b56f78a20",{"id":"82b10cfc-404f-4fe6-9da9-cf3b56f78a20","number":6,"name":"spare","digest":"5773bb5f4206b35d87962a07507ba63c5467b6089c37d2376ef09176e4bb1b4e","project":"bolt","role":"member","created_at":1798226916.163}]]');
INSERT INTO "change_log" VALUES(3,3589684624186236549,5078991078559901981,'[["sequences","Provider",{"id":"Provider","last":3}],["sequences","Aggregate",{"id":"Aggregate","last":4}],["sequences","Flavor",{"id":"Flavor","last":2}],["sequences","Group",{"id":"Group","last":1}],["sequences","audit",{"id":"audit","last":1}],["aggregates","18353354-4e55-41e0-aafc-46151064865d",{"id":"18353354-4e55-41e0-aafc-46151064865d","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798226916.167}],["aggregates","ea3a4c46-9e63-48c1-ab1e-a0199701340f",{"id":"ea3a4c46-9e63-48c1-ab1e-a0199701340f","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798226916.167}],["aggregates","4e605a80-c131-4c84-8821-ee2acb54a7e9",{"id":"4e605a80-c131-4c84-8821-ee2acb54a7e9","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798226916.167}],["aggregates","832a08bb-f759-4860-95d0-ae40492b46c5",{"id":"832a08bb-f759-4860-95d0-ae40492b46c5","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798226916.167}],["providers","bed3eb33-d521-4d8e-a3b8-26dcc1d2126b",{"id":"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b","number":1,"name":"r0h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["18353354-4e55-41e0-aafc-46151064865d","ea3a4c46-9e63-48c1-ab1e-a0199701340f"],"created_at":1798226916.167,"updated_at":1798226916.167}],["providers","bac75311-5255-4229-b2b8-5f7e9c00ab36",{"id":"bac75311-5255-4229-b2b8-5f7e9c00ab36","number":2,"name":"r1h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ea3a4c46-9e63-48c1-ab1e-a0199701340f","4e605a80-c131-4c84-8821-ee2acb54a7e9"],"created_at":1798226916.167,"updated_at":1798226916.167}],["providers","02b4b03f-fb9c-4301-bac9-71d67e6203c0",{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","number":3,"name":"r2h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["832a08bb-f759-4860-95d0-ae40492b46c5"],"created_at":1798226916.167,"updated_at":1798226916.167}],["flavors","668349db-64fb-407b-abb2-667f7e24d280",{"id":"668349db-64fb-407b-abb2-667f7e24d280","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798226916.167}],["flavors","176d49d5-79dc-4bd2-b920-03c031a1eff3",{"id":"176d49d5-79dc-4bd2-b920-03c031a1eff3","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798226916.167}],["scopes","rack",{"id":"rack"}],["server_groups","f52c3e0c-8a65-42a8-8b69-1527339934ab",{"id":"f52c3e0c-8a65-42a8-8b69-1527339934ab","number":1,"name":"secret-group","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798226916.167}]]');
INSERT INTO "change_log" VALUES(4,1141617604720122814,3589684624186236549,'[["sequences","Server",{"id":"Server","last":1}],["sequences","decisions",{"id":"decisions","last":1}],["sequences","events",{"id":"events","last":1}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":1}],["sequences","audit",{"id":"audit","last":2}],["memberships","f1706ffe-25ad-4a7d-8140-359db0bac801",{"id":"f1706ffe-25ad-4a7d-8140-359db0bac801","group":"f52c3e0c-8a65-42a8-8b69-1527339934ab"}],["servers","f1706ffe-25ad-4a7d-8140-359db0bac801",{"id":"f1706ffe-25ad-4a7d-8140-359db0bac801","number":1,"project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","allocations":{"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"668349db-64fb-407b-abb2-667f7e24d280","metadata":{"note":"x"},"created_at":1798226916.172}],["providers","bed3eb33-d521-4d8e-a3b8-26dcc1d2126b",{"id":"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b","number":1,"name":"r0h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["18353354-4e55-41e0-aafc-46151064865d","ea3a4c46-9e63-48c1-ab1e-a0199701340f"],"created_at":1798226916.167,"updated_at":1798226916.172}]]');
INSERT INTO "change_log" VALUES(5,3659168068505092139,1141617604720122814,'[["sequences","Aggregate",{"id":"Aggregate","last":5}],["sequences","audit",{"id":"audit","last":3}],["aggregates","d8844a48-cf2d-4b27-8209-2f12b0aeef39",{"id":"d8844a48-cf2d-4b27-8209-2f12b0aeef39","number":5,"name":"spare","created_at":1798226916.196}]]');
INSERT INTO "change_log" VALUES(6,8742278622455107735,3659168068505092139,'[["flavors","176d49d5-79dc-4bd2-b920-03c031a1eff3",{"id":"176d49d5-79dc-4bd2-b920-03c031a1eff3","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798226916.167,"updated_at":1798226916.2}],["sequences","audit",{"id":"audit","last":4}]]');
INSERT INTO "change_log" VALUES(7,419847844754049274,8742278622455107735,'[["host_facts","02b4b03f-fb9c-4301-bac9-71d67e6203c0",{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}],["sequences","audit",{"id":"audit","last":5}]]');
INSERT INTO "change_log" VALUES(8,8598400070065210987,419847844754049274,'[["custom_traits","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","created_at":1798226916.206}],["sequences","audit",{"id":"audit","last":6}]]');
INSERT INTO "change_log" VALUES(9,4609554386648378197,8598400070065210987,'[["sequences","CustomClass",{"id":"CustomClass","last":1}],["sequences","audit",{"id":"audit","last":7}],["custom_classes","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","number":1,"created_at":1798226916.212}]]');
INSERT INTO "change_log" VALUES(10,8649231370228428311,4609554386648378197,'[["sequences","Server",{"id":"Server","last":2}],["sequences","audit",{"id":"audit","last":8}],["servers","b1f98746-e919-4349-8f32-5975d40cc4f0",{"id":"b1f98746-e919-4349-8f32-5975d40cc4f0","number":2,"project":"p","user":"u","allocations":{"bac75311-5255-4229-b2b8-5f7e9c00ab36":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798226916.222,"updated_at":1798226916.222}],["providers","bac75311-5255-4229-b2b8-5f7e9c00ab36",{"id":"bac75311-5255-4229-b2b8-5f7e9c00ab36","number":2,"name":"r1h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ea3a4c46-9e63-48c1-ab1e-a0199701340f","4e605a80-c131-4c84-8821-ee2acb54a7e9"],"created_at":1798226916.167,"updated_at":1798226916.222}]]');
INSERT INTO "change_log" VALUES(11,7195503656755312306,8649231370228428311,'[["sequences","PlanStatus",{"id":"PlanStatus","last":1}],["sequences","audit",{"id":"audit","last":9}],["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","state":"planning","created_at":1798226916.226,"updated_at":1798226916.226}]]');
INSERT INTO "change_log" VALUES(12,3931317908802307911,7195503656755312306,'[["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"f1706ffe-25ad-4a7d-8140-359db0bac801\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}}}],\"group\":null}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1.0,\"after\":0.0,\"bound\":0.0}],\"left\":[],\"ended\":\"optimal\",\"seconds\":0.27,\"unverified\":[]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","state":"ready","steps":1,"created_at":1798226916.226,"updated_at":1798226916.498}]]');
INSERT INTO "change_log" VALUES(13,1621668040574365461,3931317908802307911,'[["providers","bed3eb33-d521-4d8e-a3b8-26dcc1d2126b",{"id":"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["18353354-4e55-41e0-aafc-46151064865d","ea3a4c46-9e63-48c1-ab1e-a0199701340f"],"disabled_reason":"Drained by plan 1.","created_at":1798226916.167,"updated_at":1798226916.566}],["providers","bac75311-5255-4229-b2b8-5f7e9c00ab36",{"id":"bac75311-5255-4229-b2b8-5f7e9c00ab36","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ea3a4c46-9e63-48c1-ab1e-a0199701340f","4e605a80-c131-4c84-8821-ee2acb54a7e9"],"created_at":1798226916.167,"updated_at":1798226916.566}],["sequences","Server",{"id":"Server","last":3}],["sequences","audit",{"id":"audit","last":10}],["servers","c21907ed-2e63-5a52-9069-c9af5253b3ad",{"id":"c21907ed-2e63-5a52-9069-c9af5253b3ad","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"bac75311-5255-4229-b2b8-5f7e9c00ab36":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798226916.566}],["migrations","c21907ed-2e63-5a52-9069-c9af5253b3ad",{"id":"c21907ed-2e63-5a52-9069-c9af5253b3ad","server":"f1706ffe-25ad-4a7d-8140-359db0bac801"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","state":"applying","steps":1,"begun_at":1798226916.566,"awaited":{"f1706ffe-25ad-4a7d-8140-359db0bac801":{"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b":{"VCPU":1}}},"created_at":1798226916.226,"updated_at":1798226916.566}]]');
INSERT INTO "change_log" VALUES(14,180338354585044780,1621668040574365461,'[["sequences","Provider",{"id":"Provider","last":6}],["sequences","Aggregate",{"id":"Aggregate","last":6}],["sequences","Group",{"id":"Group","last":2}],["sequences","audit",{"id":"audit","last":11}],["custom_traits","CUSTOM_GOLD",{"id":"CUSTOM_GOLD","created_at":1798226916.574}],["aggregates","c332a74a-67a2-404a-a213-0a0dfb5c86e9",{"id":"c332a74a-67a2-404a-a213-0a0dfb5c86e9","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798226916.574}],["providers","cf4c3efa-7d9b-451c-a111-4f5e7eb58cae",{"id":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","number":4,"name":"tree","generation":1,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["HW_CPU_X86_AVX2","CUSTOM_GOLD"],"aggregates":["c332a74a-67a2-404a-a213-0a0dfb5c86e9"],"created_at":1798226916.574,"updated_at":1798226916.574}],["providers","e55a4a2e-bb91-463c-9759-cc23171bd33e",{"id":"e55a4a2e-bb91-463c-9759-cc23171bd33e","number":5,"name":"numa0","parent":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798226916.574,"updated_at":1798226916.574}],["providers","b490fd7b-9f25-4d62-8574-e1e501df0e25",{"id":"b490fd7b-9f25-4d62-8574-e1e501df0e25","number":6,"name":"numa1","parent":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798226916.574,"updated_at":1798226916.574}],["server_groups","56e1153b-d502-4b63-aa3c-a79ad908a7d9",{"id":"56e1153b-d502-4b63-aa3c-a79ad908a7d9","number":2,"name":"near","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798226916.574}]]');
INSERT INTO "change_log" VALUES(15,2706929319531114082,180338354585044780,'[["sequences","Server",{"id":"Server","last":4}],["sequences","decisions",{"id":"decisions","last":2}],["sequences","events",{"id":"events","last":2}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":2}],["sequences","Receipt",{"id":"Receipt","last":1}],["sequences","audit",{"id":"audit","last":12}],["memberships","d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294",{"id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","group":"56e1153b-d502-4b63-aa3c-a79ad908a7d9","partition":"0"}],["servers","d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294",{"id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","number":4,"project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","allocations":{"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae":{"MEMORY_MB":512},"e55a4a2e-bb91-463c-9759-cc23171bd33e":{"VCPU":2},"b490fd7b-9f25-4d62-8574-e1e501df0e25":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["CUSTOM_GOLD","HW_CPU_X86_SSE"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798226916.578}],["providers","cf4c3efa-7d9b-451c-a111-4f5e7eb58cae",{"id":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["HW_CPU_X86_AVX2","CUSTOM_GOLD"],"aggregates":["c332a74a-67a2-404a-a213-0a0dfb5c86e9"],"created_at":1798226916.574,"updated_at":1798226916.578}],["providers","e55a4a2e-bb91-463c-9759-cc23171bd33e",{"id":"e55a4a2e-bb91-463c-9759-cc23171bd33e","number":5,"name":"numa0","parent":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798226916.574,"updated_at":1798226916.578}],["providers","b490fd7b-9f25-4d62-8574-e1e501df0e25",{"id":"b490fd7b-9f25-4d62-8574-e1e501df0e25","number":6,"name":"numa1","parent":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798226916.574,"updated_at":1798226916.578}],["receipts","ffd0c6e8eeccb408bfb82ebad973ed2b",{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294"],"decision":"2","created_at":1798226916.578}]]');
INSERT INTO "change_log" VALUES(16,6667783639605962509,2706929319531114082,'[["sequences","decisions",{"id":"decisions","last":3}]]');
INSERT INTO "change_log" VALUES(17,4242904097365332841,6667783639605962509,'[["providers","02b4b03f-fb9c-4301-bac9-71d67e6203c0",{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["832a08bb-f759-4860-95d0-ae40492b46c5"],"disabled_reason":"A fan.","created_at":1798226916.167,"updated_at":1798226916.59}],["sequences","audit",{"id":"audit","last":13}]]');
INSERT INTO "change_log" VALUES(18,4761005173812167965,4242904097365332841,'[["outages","02b4b03f-fb9c-4301-bac9-71d67e6203c0",{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","since":1798226916.596}]]');
CREATE TABLE custom_classes (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_classes" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","number":1,"created_at":1798226916.212}');
CREATE TABLE custom_traits (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_traits" VALUES('CUSTOM_GOLD','{"id":"CUSTOM_GOLD","created_at":1798226916.574}');
INSERT INTO "custom_traits" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","created_at":1798226916.206}');
CREATE TABLE flavors (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "flavors" VALUES('176d49d5-79dc-4bd2-b920-03c031a1eff3','{"id":"176d49d5-79dc-4bd2-b920-03c031a1eff3","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798226916.167,"updated_at":1798226916.2}');
INSERT INTO "flavors" VALUES('668349db-64fb-407b-abb2-667f7e24d280','{"id":"668349db-64fb-407b-abb2-667f7e24d280","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798226916.167}');
CREATE TABLE head (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "head" VALUES(1,18,4761005173812167965);
CREATE TABLE heartbeats (
	host VARCHAR(255) NOT NULL, 
	due BIGINT NOT NULL, 
	period INTEGER NOT NULL, 
	PRIMARY KEY (host)
);
INSERT INTO "heartbeats" VALUES('02b4b03f-fb9c-4301-bac9-71d67e6203c0',1798226946592,30000);
CREATE TABLE host_facts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "host_facts" VALUES('02b4b03f-fb9c-4301-bac9-71d67e6203c0','{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}');
CREATE TABLE journal (
	journal VARCHAR(32) NOT NULL, 
	number BIGINT NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (journal, number)
);
INSERT INTO "journal" VALUES('audit',1,'acme','{"number":1,"at":"2026-12-25T19:28:36.167000Z","request_id":"req-1de15214-c8d3-4951-8607-b5fd1f5766e5","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/fleet","changed":11,"changes":[{"action":"created","kind":"Aggregate","id":"18353354-4e55-41e0-aafc-46151064865d","name":"rack=r0","fields":[]},{"action":"created","kind":"Aggregate","id":"ea3a4c46-9e63-48c1-ab1e-a0199701340f","name":"tier=a","fields":[]},{"action":"created","kind":"Aggregate","id":"4e605a80-c131-4c84-8821-ee2acb54a7e9","name":"rack=r1","fields":[]},{"action":"created","kind":"Aggregate","id":"832a08bb-f759-4860-95d0-ae40492b46c5","name":"rack=r2","fields":[]},{"action":"created","kind":"Provider","id":"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b","name":"r0h0","fields":[]},{"action":"created","kind":"Provider","id":"bac75311-5255-4229-b2b8-5f7e9c00ab36","name":"r1h0","fields":[]},{"action":"created","kind":"Provider","id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","name":"r2h0","fields":[]},{"action":"created","kind":"Flavor","id":"668349db-64fb-407b-abb2-667f7e24d280","name":"used","fields":[]},{"action":"created","kind":"Flavor","id":"176d49d5-79dc-4bd2-b920-03c031a1eff3","name":"spare","fields":[]},{"action":"created","kind":"Scope","id":"rack","name":null,"fields":[]},{"action":"created","kind":"Group","id":"f52c3e0c-8a65-42a8-8b69-1527339934ab","name":"secret-group","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',1,'acme','{"id":"1","at":"2026-12-25T19:28:36.172000Z","action":"place","project":"acme","name":"secret-server","strategy":"balanced","servers":["f1706ffe-25ad-4a7d-8140-359db0bac801"],"choices":[{"host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"hosts":3,"reasons":[{"filter":"labels","removed":1,"message":"1 lacks the label tier=a"}],"scores":[{"host":"r0h0","score":-1.06},{"host":"r1h0","score":-1.06}]}],"refusal":null,"external":null}');
INSERT INTO "journal" VALUES('events',1,'acme','{"number":1,"at":"2026-12-25T19:28:36.172000Z","type":"booked","server":{"id":"f1706ffe-25ad-4a7d-8140-359db0bac801","name":"secret-server","host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"project":"acme","origin":"berth","flavor":"used","group":"secret-group","group_id":"f52c3e0c-8a65-42a8-8b69-1527339934ab","partition":null,"metadata":{"note":"x"},"created_at":"2026-12-25T19:28:36.172000Z","lost_traits":[],"groups":["secret-group"],"power":"running"},"former_host":null,"previous":0}');
INSERT INTO "journal" VALUES('audit',2,'acme','{"number":2,"at":"2026-12-25T19:28:36.172000Z","request_id":"req-ac37dbd4-0aff-4fc3-8229-431e9d9a8125","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"f1706ffe-25ad-4a7d-8140-359db0bac801","name":null,"fields":[]},{"action":"created","kind":"Server","id":"f1706ffe-25ad-4a7d-8140-359db0bac801","name":"secret-server","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',3,'acme','{"number":3,"at":"2026-12-25T19:28:36.196000Z","request_id":"req-0f6cdfd3-806e-44ef-85b0-f045e0668cb1","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /v2.1/os-aggregates","changed":1,"changes":[{"action":"created","kind":"Aggregate","id":"d8844a48-cf2d-4b27-8209-2f12b0aeef39","name":"spare","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',4,'acme','{"number":4,"at":"2026-12-25T19:28:36.200000Z","request_id":"req-7dcda5cd-f699-42da-8ed7-7a31b977c9d1","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /v2.1/flavors/176d49d5-79dc-4bd2-b920-03c031a1eff3/os-extra_specs","changed":1,"changes":[{"action":"updated","kind":"Flavor","id":"176d49d5-79dc-4bd2-b920-03c031a1eff3","name":"spare","fields":["extra"]}]}');
INSERT INTO "journal" VALUES('audit',5,'acme','{"number":5,"at":"2026-12-25T19:28:36.204000Z","request_id":"req-2be7b543-d63c-432d-8003-b8865d42bc22","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"PUT /berth/v1/hosts/r2h0/facts","changed":1,"changes":[{"action":"created","kind":"HostFacts","id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',6,'acme','{"number":6,"at":"2026-12-25T19:28:36.206000Z","request_id":"req-2c23de4e-baa6-4ce3-803d-4e304bd72889","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"PUT /traits/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',7,'acme','{"number":7,"at":"2026-12-25T19:28:36.212000Z","request_id":"req-61d5713f-b8a8-4f3f-8763-babf3bf7cf80","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"PUT /resource_classes/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomClass","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',8,'acme','{"number":8,"at":"2026-12-25T19:28:36.222000Z","request_id":"req-8f5ceb3a-aa8d-48e5-8d30-71b03fc545f1","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"PUT /allocations/b1f98746-e919-4349-8f32-5975d40cc4f0","changed":1,"changes":[{"action":"created","kind":"Server","id":"b1f98746-e919-4349-8f32-5975d40cc4f0","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',9,'acme','{"number":9,"at":"2026-12-25T19:28:36.226000Z","request_id":"req-b380e0cd-97b7-44aa-8769-feb0490bada2","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/plans","changed":2,"changes":[{"action":"created","kind":"PlanText","id":"1","name":null,"fields":[]},{"action":"created","kind":"PlanStatus","id":"1","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',10,'acme','{"number":10,"at":"2026-12-25T19:28:36.566000Z","request_id":"req-c2315f32-23b0-43e6-8b0c-5ec776e71072","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/plans/1/begin","changed":4,"changes":[{"action":"updated","kind":"Provider","id":"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b","name":"r0h0","fields":["traits","disabled_reason"]},{"action":"created","kind":"Server","id":"c21907ed-2e63-5a52-9069-c9af5253b3ad","name":"moving secret-server","fields":[]},{"action":"created","kind":"Migration","id":"c21907ed-2e63-5a52-9069-c9af5253b3ad","name":null,"fields":[]},{"action":"updated","kind":"PlanStatus","id":"1","name":null,"fields":["state","begun_at","awaited"]}]}');
INSERT INTO "journal" VALUES('audit',11,'acme','{"number":11,"at":"2026-12-25T19:28:36.574000Z","request_id":"req-ebaad3ae-27d2-4b85-8033-8daf2a8fe530","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/fleet","changed":6,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_GOLD","name":null,"fields":[]},{"action":"created","kind":"Aggregate","id":"c332a74a-67a2-404a-a213-0a0dfb5c86e9","name":"affinity_zone=zöne 🙂","fields":[]},{"action":"created","kind":"Provider","id":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","name":"tree","fields":[]},{"action":"created","kind":"Provider","id":"e55a4a2e-bb91-463c-9759-cc23171bd33e","name":"numa0","fields":[]},{"action":"created","kind":"Provider","id":"b490fd7b-9f25-4d62-8574-e1e501df0e25","name":"numa1","fields":[]},{"action":"created","kind":"Group","id":"56e1153b-d502-4b63-aa3c-a79ad908a7d9","name":"near","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',2,'acme','{"id":"2","at":"2026-12-25T19:28:36.578000Z","action":"place","project":"acme","name":"keyed","strategy":"balanced","servers":["d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294"],"choices":[{"host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"traits","removed":2,"message":"2 lack HW_CPU_X86_AVX2"}],"scores":[{"host":"tree","score":-8.66742}]}],"refusal":null,"external":null}');
INSERT INTO "journal" VALUES('events',2,'acme','{"number":2,"at":"2026-12-25T19:28:36.578000Z","type":"booked","server":{"id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","name":"keyed","host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"project":"acme","origin":"berth","flavor":null,"group":"near","group_id":"56e1153b-d502-4b63-aa3c-a79ad908a7d9","partition":"0","metadata":{},"created_at":"2026-12-25T19:28:36.578000Z","lost_traits":[],"groups":["near"],"power":"running"},"former_host":null,"previous":1}');
INSERT INTO "journal" VALUES('audit',12,'acme','{"number":12,"at":"2026-12-25T19:28:36.578000Z","request_id":"req-e753c0dc-3adb-4209-8aea-6e2df39d6078","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","name":null,"fields":[]},{"action":"created","kind":"Server","id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","name":"keyed","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',3,'acme','{"id":"3","at":"2026-12-25T19:28:36.586000Z","action":"place","project":"acme","name":"refused","strategy":"balanced","servers":[],"choices":[],"refusal":{"cause":"capacity","message":"4 hosts: 1 is disabled, 3 lack VCPU. Nearest: tree is 989 VCPU short.","hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"capacity","removed":3,"message":"3 lack VCPU"}],"nearest":[{"host":"tree","message":"is 989 VCPU short"},{"host":"r2h0","message":"is 991 VCPU short"},{"host":"r1h0","message":"is 993 VCPU short"}],"fitted":0},"external":null}');
INSERT INTO "journal" VALUES('audit',13,'acme','{"number":13,"at":"2026-12-25T19:28:36.590000Z","request_id":"req-eda418c1-1b8e-46bc-8a61-e58fa786e0e4","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","project":"acme","request":"POST /berth/v1/hosts/r2h0/disable","changed":1,"changes":[{"action":"updated","kind":"Provider","id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","name":"r2h0","fields":["traits","disabled_reason"]}]}');
CREATE TABLE memberships (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "memberships" VALUES('d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294','{"id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","group":"56e1153b-d502-4b63-aa3c-a79ad908a7d9","partition":"0"}');
INSERT INTO "memberships" VALUES('f1706ffe-25ad-4a7d-8140-359db0bac801','{"id":"f1706ffe-25ad-4a7d-8140-359db0bac801","group":"f52c3e0c-8a65-42a8-8b69-1527339934ab"}');
CREATE TABLE migrations (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "migrations" VALUES('c21907ed-2e63-5a52-9069-c9af5253b3ad','{"id":"c21907ed-2e63-5a52-9069-c9af5253b3ad","server":"f1706ffe-25ad-4a7d-8140-359db0bac801"}');
CREATE TABLE outages (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "outages" VALUES('02b4b03f-fb9c-4301-bac9-71d67e6203c0','{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","since":1798226916.596}');
CREATE TABLE plan_texts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plan_texts" VALUES('1','{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"f1706ffe-25ad-4a7d-8140-359db0bac801\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}}}],\"group\":null}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1.0,\"after\":0.0,\"bound\":0.0}],\"left\":[],\"ended\":\"optimal\",\"seconds\":0.27,\"unverified\":[]}"}');
CREATE TABLE plans (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plans" VALUES('1','{"id":"1","number":1,"kind":"drain","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","state":"applying","steps":1,"begun_at":1798226916.566,"awaited":{"f1706ffe-25ad-4a7d-8140-359db0bac801":{"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b":{"VCPU":1}}},"created_at":1798226916.226,"updated_at":1798226916.566}');
CREATE TABLE providers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "providers" VALUES('02b4b03f-fb9c-4301-bac9-71d67e6203c0','{"id":"02b4b03f-fb9c-4301-bac9-71d67e6203c0","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["832a08bb-f759-4860-95d0-ae40492b46c5"],"disabled_reason":"A fan.","created_at":1798226916.167,"updated_at":1798226916.59}');
INSERT INTO "providers" VALUES('b490fd7b-9f25-4d62-8574-e1e501df0e25','{"id":"b490fd7b-9f25-4d62-8574-e1e501df0e25","number":6,"name":"numa1","parent":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798226916.574,"updated_at":1798226916.578}');
INSERT INTO "providers" VALUES('bac75311-5255-4229-b2b8-5f7e9c00ab36','{"id":"bac75311-5255-4229-b2b8-5f7e9c00ab36","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ea3a4c46-9e63-48c1-ab1e-a0199701340f","4e605a80-c131-4c84-8821-ee2acb54a7e9"],"created_at":1798226916.167,"updated_at":1798226916.566}');
INSERT INTO "providers" VALUES('bed3eb33-d521-4d8e-a3b8-26dcc1d2126b','{"id":"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["18353354-4e55-41e0-aafc-46151064865d","ea3a4c46-9e63-48c1-ab1e-a0199701340f"],"disabled_reason":"Drained by plan 1.","created_at":1798226916.167,"updated_at":1798226916.566}');
INSERT INTO "providers" VALUES('cf4c3efa-7d9b-451c-a111-4f5e7eb58cae','{"id":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["HW_CPU_X86_AVX2","CUSTOM_GOLD"],"aggregates":["c332a74a-67a2-404a-a213-0a0dfb5c86e9"],"created_at":1798226916.574,"updated_at":1798226916.578}');
INSERT INTO "providers" VALUES('e55a4a2e-bb91-463c-9759-cc23171bd33e','{"id":"e55a4a2e-bb91-463c-9759-cc23171bd33e","number":5,"name":"numa0","parent":"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798226916.574,"updated_at":1798226916.578}');
CREATE TABLE receipts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "receipts" VALUES('ffd0c6e8eeccb408bfb82ebad973ed2b','{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294"],"decision":"2","created_at":1798226916.578}');
CREATE TABLE scopes (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "scopes" VALUES('rack','{"id":"rack"}');
CREATE TABLE secrets (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "secrets" VALUES('database-id','{"id":"database-id","value":"3b32dea6648bdd2e46c21b9c96294753"}');
INSERT INTO "secrets" VALUES('opaque-id-key','{"id":"opaque-id-key","value":"79814f902462fc6043e676902a4bf108"}');
CREATE TABLE sequences (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "sequences" VALUES('Aggregate','{"id":"Aggregate","last":6}');
INSERT INTO "sequences" VALUES('CustomClass','{"id":"CustomClass","last":1}');
INSERT INTO "sequences" VALUES('Flavor','{"id":"Flavor","last":2}');
INSERT INTO "sequences" VALUES('Group','{"id":"Group","last":2}');
INSERT INTO "sequences" VALUES('PlanStatus','{"id":"PlanStatus","last":1}');
INSERT INTO "sequences" VALUES('Provider','{"id":"Provider","last":6}');
INSERT INTO "sequences" VALUES('Receipt','{"id":"Receipt","last":1}');
INSERT INTO "sequences" VALUES('Server','{"id":"Server","last":4}');
INSERT INTO "sequences" VALUES('Token','{"id":"Token","last":6}');
INSERT INTO "sequences" VALUES('audit','{"id":"audit","last":13}');
INSERT INTO "sequences" VALUES('decisions','{"id":"decisions","last":3}');
INSERT INTO "sequences" VALUES('events','{"id":"events","last":2}');
INSERT INTO "sequences" VALUES('events:822b33ad87c148a0a20a5ba7cd5ebcaa','{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":2}');
CREATE TABLE server_groups (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "server_groups" VALUES('56e1153b-d502-4b63-aa3c-a79ad908a7d9','{"id":"56e1153b-d502-4b63-aa3c-a79ad908a7d9","number":2,"name":"near","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798226916.574}');
INSERT INTO "server_groups" VALUES('f52c3e0c-8a65-42a8-8b69-1527339934ab','{"id":"f52c3e0c-8a65-42a8-8b69-1527339934ab","number":1,"name":"secret-group","project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798226916.167}');
CREATE TABLE servers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "servers" VALUES('b1f98746-e919-4349-8f32-5975d40cc4f0','{"id":"b1f98746-e919-4349-8f32-5975d40cc4f0","number":2,"project":"p","user":"u","allocations":{"bac75311-5255-4229-b2b8-5f7e9c00ab36":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798226916.222,"updated_at":1798226916.222}');
INSERT INTO "servers" VALUES('c21907ed-2e63-5a52-9069-c9af5253b3ad','{"id":"c21907ed-2e63-5a52-9069-c9af5253b3ad","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"bac75311-5255-4229-b2b8-5f7e9c00ab36":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798226916.566}');
INSERT INTO "servers" VALUES('d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294','{"id":"d2ff52a6-9e8a-48e2-b52d-3e3ae84d4294","number":4,"project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","allocations":{"cf4c3efa-7d9b-451c-a111-4f5e7eb58cae":{"MEMORY_MB":512},"e55a4a2e-bb91-463c-9759-cc23171bd33e":{"VCPU":2},"b490fd7b-9f25-4d62-8574-e1e501df0e25":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["CUSTOM_GOLD","HW_CPU_X86_SSE"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798226916.578}');
INSERT INTO "servers" VALUES('f1706ffe-25ad-4a7d-8140-359db0bac801','{"id":"f1706ffe-25ad-4a7d-8140-359db0bac801","number":1,"project":"acme","user":"151c59da-7c93-43eb-8aa5-13879ba175f5","allocations":{"bed3eb33-d521-4d8e-a3b8-26dcc1d2126b":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"668349db-64fb-407b-abb2-667f7e24d280","metadata":{"note":"x"},"created_at":1798226916.172}');
CREATE TABLE tokens (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "tokens" VALUES('0b5186f7-fcfb-413e-b3c8-c2f0ac31f6f2','{"id":"0b5186f7-fcfb-413e-b3c8-c2f0ac31f6f2","number":1,"name":"reader","digest":"f308e2b6de66c7b6cd26954d49ad96cfbdb71be2ae11727d84b3367c6bc59533","project":"acme","role":"reader","created_at":1798226916.163}');
INSERT INTO "tokens" VALUES('151c59da-7c93-43eb-8aa5-13879ba175f5','{"id":"151c59da-7c93-43eb-8aa5-13879ba175f5","number":4,"name":"admin","digest":"867c8a046e57b345252484e7052e7fe44a29e8cfbb631bd167c19f30edc15a76","project":"acme","role":"admin","created_at":1798226916.163}');
INSERT INTO "tokens" VALUES('3e7cc890-d7da-4fce-a7c4-6bf380347f59','{"id":"3e7cc890-d7da-4fce-a7c4-6bf380347f59","number":3,"name":"service","digest":"1546edf12afdc78b454fa0cfaa208a63ef0f0a7ea57ab80499b3dbce88963b8a","project":"acme","role":"service","created_at":1798226916.163}');
INSERT INTO "tokens" VALUES('6e5a9769-8920-44c3-b6cd-dd8e8a177f32','{"id":"6e5a9769-8920-44c3-b6cd-dd8e8a177f32","number":5,"name":"stranger","digest":"1305d6c2a92d34a6d728fa07bdb78395f5a245192bb31fe6f3087e533a58fabd","project":"bolt","role":"member","created_at":1798226916.163}');
INSERT INTO "tokens" VALUES('82b10cfc-404f-4fe6-9da9-cf3b56f78a20','{"id":"82b10cfc-404f-4fe6-9da9-cf3b56f78a20","number":6,"name":"spare","digest":"5773bb5f4206b35d87962a07507ba63c5467b6089c37d2376ef09176e4bb1b4e","project":"bolt","role":"member","created_at":1798226916.163}');
INSERT INTO "tokens" VALUES('95d3674d-84de-4847-a46c-74940e9a7c89','{"id":"95d3674d-84de-4847-a46c-74940e9a7c89","number":2,"name":"member","digest":"004a733524b3dbb03fbd5dd6cbecc0ff8a70ac5a1a1a6885a91446dd6a01bee9","project":"acme","role":"member","created_at":1798226916.163}');
CREATE INDEX journal_by_project ON journal (journal, project, number);
CREATE INDEX heartbeats_by_due ON heartbeats (due);
COMMIT;
