BEGIN TRANSACTION;
CREATE TABLE aggregates (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "aggregates" VALUES('4d7edf87-d92d-43b2-9807-816b9076169b','{"id":"4d7edf87-d92d-43b2-9807-816b9076169b","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798241907.049}');
INSERT INTO "aggregates" VALUES('52a1c7fc-f8c9-454d-8601-19c2b5777d6a','{"id":"52a1c7fc-f8c9-454d-8601-19c2b5777d6a","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798241905.824}');
INSERT INTO "aggregates" VALUES('551708f8-e23b-4346-84eb-5f405b4a2fed','{"id":"551708f8-e23b-4346-84eb-5f405b4a2fed","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798241905.824}');
INSERT INTO "aggregates" VALUES('8f386acf-88d5-4df7-9ff4-6b6029a57084','{"id":"8f386acf-88d5-4df7-9ff4-6b6029a57084","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798241905.824}');
INSERT INTO "aggregates" VALUES('9b301eb5-4e99-45f5-8373-b3507340f293','{"id":"9b301eb5-4e99-45f5-8373-b3507340f293","number":5,"name":"spare","created_at":1798241905.847}');
INSERT INTO "aggregates" VALUES('f8a72c0b-7922-4ff6-827a-a3be99f88979','{"id":"f8a72c0b-7922-4ff6-827a-a3be99f88979","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798241905.824}');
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
INSERT INTO "change_log" VALUES(1,5097532795556005858,0,'[["secrets","database-id",{"id":"database-id","value":"a63a775477165b2a5afa580f0f67a35e"}],["secrets","opaque-id-key",{"id":"opaque-id-key","value":"c3a978fa8a0ea95597943f88cda74e4a"}]]');
INSERT INTO "change_log" VALUES(2,4257398632105887350,5097532795556005858,'[["sequences","Token",{"id":"Token","last":6}],["tokens","858517ef-3a07-47d1-9bbf-14abe002e69f",{"id":"858517ef-3a07-47d1-9bbf-14abe002e69f","number":1,"name":"reader","digest":"ee8102d37dd5312e1496ce90e8ab81d88cca46c14f19f09387706e60b2e410ef","project":"acme","role":"reader","created_at":1798241905.82}],["tokens","d5100cb6-62e7-455c-bc66-edf247a9cb5d",{"id":"d5100cb6-62e7-455c-bc66-edf247a9cb5d","number":2,"name":"member","digest":"dd9e82f52baf441e9bbf096da6b09472483a83626897ae616b81d388b7cbe580","project":"acme","role":"member","created_at":1798241905.82}],["tokens","9ea60c4d-abf9-4fea-9146-e0e04ed523e0",{"id":"9ea60c4d-abf9-4fea-9146-e0e04ed523e0","number":3,"name":"service","digest":"590f7507366c4fc33e647865f559cf56906a4e5c8342b2d6326bb4d6bf29a38d","project":"acme","role":"service","created_at":1798241905.82}],["tokens","4d368130-e203-4505-8dfa-3ea531cd4350",{"id":"4d368130-e203-4505-8dfa-3ea531cd4350","number":4,"name":"admin","digest":"84ed5653dfc22d95fc60d470a765d6da0fcd3707bcb990c1c8c24d8b5603f95d","project":"acme","role":"admin","created_at":1798241905.82}],["tokens","160847b8-78a7-4aec-9e4d-2eb815386a4d",{"id":"160847b8-78a7-4aec-9e4d-2eb815386a4d","number":5,"name":"stranger","digest":"516dd9c2f85cd6bb1a0703657a9580063bf87311a4480a68b6a73f76f33d07ee","project":"bolt","role":"member","created_at":1798241905.82}],["tokens","6fa31c7f-5064-47af-91d7-6897961d2cca",{"id":"6fa31c7f-5064-47af-91d7-6897961d2cca","number":6,"name":"spare","digest":"4adba0773afdae9a00380303c16f3571ceb5bd55c63e0215b52081c9811097f5","project":"bolt","role":"member","created_at":1798241905.82}]]');
INSERT INTO "change_log" VALUES(3,9189588152866586695,4257398632105887350,'[["sequences","Provider",{"id":"Provider","last":3}],["sequences","Aggregate",{"id":"Aggregate","last":4}],["sequences","Flavor",{"id":"Flavor","last":2}],["sequences","Group",{"id":"Group","last":1}],["sequences","audit",{"id":"audit","last":1}],["aggregates","551708f8-e23b-4346-84eb-5f405b4a2fed",{"id":"551708f8-e23b-4346-84eb-5f405b4a2fed","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798241905.824}],["aggregates","8f386acf-88d5-4df7-9ff4-6b6029a57084",{"id":"8f386acf-88d5-4df7-9ff4-6b6029a57084","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798241905.824}],["aggregates","f8a72c0b-7922-4ff6-827a-a3be99f88979",{"id":"f8a72c0b-7922-4ff6-827a-a3be99f88979","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798241905.824}],["aggregates","52a1c7fc-f8c9-454d-8601-19c2b5777d6a",{"id":"52a1c7fc-f8c9-454d-8601-19c2b5777d6a","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798241905.824}],["providers","b20e5764-cf07-4d37-b486-6bf847db81be",{"id":"b20e5764-cf07-4d37-b486-6bf847db81be","number":1,"name":"r0h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["8f386acf-88d5-4df7-9ff4-6b6029a57084","551708f8-e23b-4346-84eb-5f405b4a2fed"],"created_at":1798241905.824,"updated_at":1798241905.824}],["providers","9be3f2ef-1b4f-465a-a9a5-e52464f82ff3",{"id":"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3","number":2,"name":"r1h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["f8a72c0b-7922-4ff6-827a-a3be99f88979","8f386acf-88d5-4df7-9ff4-6b6029a57084"],"created_at":1798241905.824,"updated_at":1798241905.824}],["providers","10b5eec4-4223-4dc2-ac69-d5f08a7f6605",{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","number":3,"name":"r2h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["52a1c7fc-f8c9-454d-8601-19c2b5777d6a"],"created_at":1798241905.824,"updated_at":1798241905.824}],["flavors","c3202940-4d45-471c-8642-71d74fccce13",{"id":"c3202940-4d45-471c-8642-71d74fccce13","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798241905.824}],["flavors","974ed668-bdce-4278-bb55-c73ff4ca38e6",{"id":"974ed668-bdce-4278-bb55-c73ff4ca38e6","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798241905.824}],["scopes","rack",{"id":"rack"}],["server_groups","8c7385e3-96c1-4c74-b5ed-5763d32340da",{"id":"8c7385e3-96c1-4c74-b5ed-5763d32340da","number":1,"name":"secret-group","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798241905.824}]]');
INSERT INTO "change_log" VALUES(4,8070894700880737241,9189588152866586695,'[["sequences","Server",{"id":"Server","last":1}],["sequences","decisions",{"id":"decisions","last":1}],["sequences","events",{"id":"events","last":1}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":1}],["sequences","audit",{"id":"audit","last":2}],["memberships","a95c46b3-72ef-4ae3-89ef-89adb663b96f",{"id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","group":"8c7385e3-96c1-4c74-b5ed-5763d32340da"}],["servers","a95c46b3-72ef-4ae3-89ef-89adb663b96f",{"id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","number":1,"project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","allocations":{"b20e5764-cf07-4d37-b486-6bf847db81be":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"c3202940-4d45-471c-8642-71d74fccce13","metadata":{"note":"x"},"created_at":1798241905.829}],["providers","b20e5764-cf07-4d37-b486-6bf847db81be",{"id":"b20e5764-cf07-4d37-b486-6bf847db81be","number":1,"name":"r0h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["8f386acf-88d5-4df7-9ff4-6b6029a57084","551708f8-e23b-4346-84eb-5f405b4a2fed"],"created_at":1798241905.824,"updated_at":1798241905.829}]]');
INSERT INTO "change_log" VALUES(5,199834926500800070,8070894700880737241,'[["sequences","Image",{"id":"Image","last":1}],["sequences","audit",{"id":"audit","last":3}],["images","f58083a3-27d6-4c16-a898-75176133431a",{"id":"f58083a3-27d6-4c16-a898-75176133431a","number":1,"name":"spare","created_at":1798241905.845,"updated_at":1798241905.845}]]');
INSERT INTO "change_log" VALUES(6,6099245001191522164,199834926500800070,'[["sequences","Aggregate",{"id":"Aggregate","last":5}],["sequences","audit",{"id":"audit","last":4}],["aggregates","9b301eb5-4e99-45f5-8373-b3507340f293",{"id":"9b301eb5-4e99-45f5-8373-b3507340f293","number":5,"name":"spare","created_at":1798241905.847}]]');
INSERT INTO "change_log" VALUES(7,5340480855364523368,6099245001191522164,'[["sequences","audit",{"id":"audit","last":5}],["flavors","974ed668-bdce-4278-bb55-c73ff4ca38e6",{"id":"974ed668-bdce-4278-bb55-c73ff4ca38e6","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"specs":[["note","x"]]},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798241905.824,"updated_at":1798241905.849}]]');
INSERT INTO "change_log" VALUES(8,3360057873972222547,5340480855364523368,'[["sequences","audit",{"id":"audit","last":6}],["host_facts","10b5eec4-4223-4dc2-ac69-d5f08a7f6605",{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}]]');
INSERT INTO "change_log" VALUES(9,4744356630729560585,3360057873972222547,'[["sequences","audit",{"id":"audit","last":7}],["custom_traits","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","created_at":1798241905.859}]]');
INSERT INTO "change_log" VALUES(10,3384600986226726285,4744356630729560585,'[["sequences","CustomClass",{"id":"CustomClass","last":1}],["sequences","audit",{"id":"audit","last":8}],["custom_classes","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","number":1,"created_at":1798241905.864}]]');
INSERT INTO "change_log" VALUES(11,5782776262417374379,3384600986226726285,'[["sequences","Server",{"id":"Server","last":2}],["sequences","audit",{"id":"audit","last":9}],["servers","de2cbdd8-09e7-4597-a62b-97c26e470e1c",{"id":"de2cbdd8-09e7-4597-a62b-97c26e470e1c","number":2,"project":"p","user":"u","allocations":{"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798241905.872,"updated_at":1798241905.872}],["providers","9be3f2ef-1b4f-465a-a9a5-e52464f82ff3",{"id":"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3","number":2,"name":"r1h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["f8a72c0b-7922-4ff6-827a-a3be99f88979","8f386acf-88d5-4df7-9ff4-6b6029a57084"],"created_at":1798241905.824,"updated_at":1798241905.872}]]');
INSERT INTO "change_log" VALUES(12,320679025527730461,5782776262417374379,'[["sequences","PlanStatus",{"id":"PlanStatus","last":1}],["sequences","audit",{"id":"audit","last":10}],["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","state":"planning","created_at":1798241905.875,"updated_at":1798241905.875}]]');
INSERT INTO "change_log" VALUES(13,7722688293757302163,320679025527730461,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","state":"planning","created_at":1798241905.875,"updated_at":1798241906.9}]]');
INSERT INTO "change_log" VALUES(14,1783082268685923866,7722688293757302163,'[["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"a95c46b3-72ef-4ae3-89ef-89adb663b96f\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}},\"how\":\"live\"}],\"group\":null,\"after\":[],\"wave\":null,\"emptied\":null,\"planned\":[]}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1,\"after\":0,\"bound\":0},{\"name\":\"highest load of the others, %\",\"before\":13,\"after\":25,\"bound\":null}],\"left\":[],\"ended\":\"optimal\",\"seconds\":1.12,\"unverified\":[],\"warnings\":[\"After this drain, the fleet has no room for the loss of r1h0. `berth capacity --if-lost host` then gives the details.\"],\"loads\":[{\"name\":\"r0h0\",\"before\":13,\"after\":0},{\"name\":\"r1h0\",\"before\":13,\"after\":25}],\"disables\":[\"r0h0\"]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","state":"ready","steps":1,"created_at":1798241905.875,"updated_at":1798241907.002}]]');
INSERT INTO "change_log" VALUES(15,524962409069486826,1783082268685923866,'[["sequences","Server",{"id":"Server","last":3}],["sequences","audit",{"id":"audit","last":11}],["providers","b20e5764-cf07-4d37-b486-6bf847db81be",{"id":"b20e5764-cf07-4d37-b486-6bf847db81be","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["8f386acf-88d5-4df7-9ff4-6b6029a57084","551708f8-e23b-4346-84eb-5f405b4a2fed"],"disabled_reason":"Drained by plan 1.","created_at":1798241905.824,"updated_at":1798241907.044}],["providers","9be3f2ef-1b4f-465a-a9a5-e52464f82ff3",{"id":"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["f8a72c0b-7922-4ff6-827a-a3be99f88979","8f386acf-88d5-4df7-9ff4-6b6029a57084"],"created_at":1798241905.824,"updated_at":1798241907.044}],["servers","5a2db792-d677-5925-a7a1-506a8331f25f",{"id":"5a2db792-d677-5925-a7a1-506a8331f25f","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798241907.044}],["migrations","5a2db792-d677-5925-a7a1-506a8331f25f",{"id":"5a2db792-d677-5925-a7a1-506a8331f25f","server":"a95c46b3-72ef-4ae3-89ef-89adb663b96f"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","state":"applying","steps":1,"begun_at":1798241907.044,"awaited":{"a95c46b3-72ef-4ae3-89ef-89adb663b96f":{"b20e5764-cf07-4d37-b486-6bf847db81be":{"VCPU":1}}},"created_at":1798241905.875,"updated_at":1798241907.044}]]');
INSERT INTO "change_log" VALUES(16,5269457693018606921,524962409069486826,'[["sequences","Provider",{"id":"Provider","last":6}],["sequences","Aggregate",{"id":"Aggregate","last":6}],["sequences","Group",{"id":"Group","last":2}],["sequences","audit",{"id":"audit","last":12}],["custom_traits","CUSTOM_GOLD",{"id":"CUSTOM_GOLD","created_at":1798241907.049}],["aggregates","4d7edf87-d92d-43b2-9807-816b9076169b",{"id":"4d7edf87-d92d-43b2-9807-816b9076169b","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798241907.049}],["providers","e77be138-d36c-4543-b801-58b6894cc0ab",{"id":"e77be138-d36c-4543-b801-58b6894cc0ab","number":4,"name":"tree","generation":1,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["CUSTOM_GOLD","HW_CPU_X86_AVX2"],"aggregates":["4d7edf87-d92d-43b2-9807-816b9076169b"],"created_at":1798241907.049,"updated_at":1798241907.049}],["providers","ebab13df-768b-43f7-8a19-7c8138d9bd54",{"id":"ebab13df-768b-43f7-8a19-7c8138d9bd54","number":5,"name":"numa0","parent":"e77be138-d36c-4543-b801-58b6894cc0ab","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798241907.049,"updated_at":1798241907.049}],["providers","09dba6f7-583f-4b6a-9ec6-835a0cb4728a",{"id":"09dba6f7-583f-4b6a-9ec6-835a0cb4728a","number":6,"name":"numa1","parent":"e77be138-d36c-4543-b801-58b6894cc0ab","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798241907.049,"updated_at":1798241907.049}],["server_groups","46dd8930-3a96-4d73-8f2e-cc40b74a1df1",{"id":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","number":2,"name":"near","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798241907.049}]]');
INSERT INTO "change_log" VALUES(17,8499216473139436725,5269457693018606921,'[["sequences","Server",{"id":"Server","last":4}],["sequences","decisions",{"id":"decisions","last":2}],["sequences","events",{"id":"events","last":2}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":2}],["sequences","Receipt",{"id":"Receipt","last":1}],["sequences","audit",{"id":"audit","last":13}],["memberships","75e21f91-4904-4183-8d9d-2ca37dedce03",{"id":"75e21f91-4904-4183-8d9d-2ca37dedce03","group":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","partition":"0"}],["servers","75e21f91-4904-4183-8d9d-2ca37dedce03",{"id":"75e21f91-4904-4183-8d9d-2ca37dedce03","number":4,"project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","allocations":{"e77be138-d36c-4543-b801-58b6894cc0ab":{"MEMORY_MB":512},"ebab13df-768b-43f7-8a19-7c8138d9bd54":{"VCPU":2},"09dba6f7-583f-4b6a-9ec6-835a0cb4728a":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["HW_CPU_X86_SSE","CUSTOM_GOLD"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798241907.052}],["providers","e77be138-d36c-4543-b801-58b6894cc0ab",{"id":"e77be138-d36c-4543-b801-58b6894cc0ab","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["CUSTOM_GOLD","HW_CPU_X86_AVX2"],"aggregates":["4d7edf87-d92d-43b2-9807-816b9076169b"],"created_at":1798241907.049,"updated_at":1798241907.052}],["providers","ebab13df-768b-43f7-8a19-7c8138d9bd54",{"id":"ebab13df-768b-43f7-8a19-7c8138d9bd54","number":5,"name":"numa0","parent":"e77be138-d36c-4543-b801-58b6894cc0ab","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798241907.049,"updated_at":1798241907.052}],["providers","09dba6f7-583f-4b6a-9ec6-835a0cb4728a",{"id":"09dba6f7-583f-4b6a-9ec6-835a0cb4728a","number":6,"name":"numa1","parent":"e77be138-d36c-4543-b801-58b6894cc0ab","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798241907.049,"updated_at":1798241907.052}],["receipts","ffd0c6e8eeccb408bfb82ebad973ed2b",{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["75e21f91-4904-4183-8d9d-2ca37dedce03"],"decision":"2","created_at":1798241907.052}]]');
INSERT INTO "change_log" VALUES(18,3706941780956125830,8499216473139436725,'[["sequences","decisions",{"id":"decisions","last":3}]]');
INSERT INTO "change_log" VALUES(19,7576923826963716777,3706941780956125830,'[["sequences","Provider",{"id":"Provider","last":7}],["sequences","Server",{"id":"Server","last":5}],["sequences","audit",{"id":"audit","last":14}],["providers","4bc462fb-5043-4083-9426-a3bb4e656259",{"id":"4bc462fb-5043-4083-9426-a3bb4e656259","number":7,"name":"pins","generation":2,"inventories":{"PCPU":{"total":16},"MEMORY_MB":{"total":32768},"VCPU":{"total":4,"allocation_ratio":4.0}},"traits":["HW_CPU_HYPERTHREADING"],"aggregates":[],"created_at":1798241907.07,"updated_at":1798241907.07}],["numa_layouts","4bc462fb-5043-4083-9426-a3bb4e656259",{"id":"4bc462fb-5043-4083-9426-a3bb4e656259","nodes":[{"node":0,"memory_mb":16384,"dedicated":[[0,1],[2,3],[4,5],[6,7]],"shared":[90,91],"huge_pages":{"1048576":4}},{"node":1,"memory_mb":16384,"dedicated":[[100,101],[102,103],[104,105],[106,107]],"shared":[190,191],"huge_pages":{"1048576":4}}]}],["spare_scopes","host",{"id":"host"}],["servers","20904803-2bf3-5e2d-9e45-2117abaca4d8",{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","number":5,"project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","allocations":{"4bc462fb-5043-4083-9426-a3bb4e656259":{"MEMORY_MB":1024,"PCPU":2}},"name":"found","demand":{"resources":{"MEMORY_MB":1024,"PCPU":2},"traits":{"required":[],"forbidden":[]},"specs":[["hw:cpu_policy","dedicated"],["hw:mem_page_size","1GB"]],"numa":{"cells":[{"memory_mb":1024,"dedicated":[0,1]}],"page_size":1048576}},"created_at":1798241907.07,"cpu_traits":["HW_CPU_X86_AVX2"],"power":"paused","own_cpu":{"traits":["HW_CPU_X86_AVX2"]}}],["pinnings","20904803-2bf3-5e2d-9e45-2117abaca4d8",{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","host":"4bc462fb-5043-4083-9426-a3bb4e656259","cells":[{"node":0,"memory_mb":1024,"page_size_kb":1048576,"pins":[[0,0],[1,1]]}],"guessed":true}],["memberships","20904803-2bf3-5e2d-9e45-2117abaca4d8",{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","group":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","more_groups":["8c7385e3-96c1-4c74-b5ed-5763d32340da"]}]]');
INSERT INTO "change_log" VALUES(20,6936059023824835173,7576923826963716777,'[["sequences","audit",{"id":"audit","last":15}],["sources","cloud",{"id":"cloud","read_at":1798241907.085}]]');
INSERT INTO "change_log" VALUES(21,5788354707817735044,6936059023824835173,'[["sequences","audit",{"id":"audit","last":16}],["nova_config","nova",{"id":"nova","settings":{"enabled_filters":["ComputeFilter"]}}]]');
INSERT INTO "change_log" VALUES(22,4422492174267395832,5788354707817735044,'[["sequences","audit",{"id":"audit","last":17}],["quotas","bolt",{"id":"bolt","resources":{"VCPU":100}}]]');
INSERT INTO "change_log" VALUES(23,8063885305863616833,4422492174267395832,'[["sequences","audit",{"id":"audit","last":18}],["tenant_labels","rack",{"id":"rack"}],["tenant_labels","availability_zone",{"id":"availability_zone"}]]');
INSERT INTO "change_log" VALUES(24,1749589112734527158,8063885305863616833,'[["sequences","audit",{"id":"audit","last":19}],["providers","10b5eec4-4223-4dc2-ac69-d5f08a7f6605",{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["52a1c7fc-f8c9-454d-8601-19c2b5777d6a"],"disabled_reason":"A fan.","created_at":1798241905.824,"updated_at":1798241907.232}]]');
INSERT INTO "change_log" VALUES(25,5733037266097482635,1749589112734527158,'[["outages","10b5eec4-4223-4dc2-ac69-d5f08a7f6605",{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","since":1798241907.236}]]');
CREATE TABLE custom_classes (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_classes" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","number":1,"created_at":1798241905.864}');
CREATE TABLE custom_traits (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_traits" VALUES('CUSTOM_GOLD','{"id":"CUSTOM_GOLD","created_at":1798241907.049}');
INSERT INTO "custom_traits" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","created_at":1798241905.859}');
CREATE TABLE flavors (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "flavors" VALUES('974ed668-bdce-4278-bb55-c73ff4ca38e6','{"id":"974ed668-bdce-4278-bb55-c73ff4ca38e6","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"specs":[["note","x"]]},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798241905.824,"updated_at":1798241905.849}');
INSERT INTO "flavors" VALUES('c3202940-4d45-471c-8642-71d74fccce13','{"id":"c3202940-4d45-471c-8642-71d74fccce13","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798241905.824}');
CREATE TABLE head (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "head" VALUES(1,25,5733037266097482635);
CREATE TABLE heartbeats (
	host VARCHAR(255) NOT NULL, 
	due BIGINT NOT NULL, 
	period INTEGER NOT NULL, 
	PRIMARY KEY (host)
);
INSERT INTO "heartbeats" VALUES('10b5eec4-4223-4dc2-ac69-d5f08a7f6605',1798241937235,30000);
CREATE TABLE host_facts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "host_facts" VALUES('10b5eec4-4223-4dc2-ac69-d5f08a7f6605','{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}');
CREATE TABLE images (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "images" VALUES('f58083a3-27d6-4c16-a898-75176133431a','{"id":"f58083a3-27d6-4c16-a898-75176133431a","number":1,"name":"spare","created_at":1798241905.845,"updated_at":1798241905.845}');
CREATE TABLE journal (
	journal VARCHAR(32) NOT NULL, 
	number BIGINT NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (journal, number)
);
INSERT INTO "journal" VALUES('audit',1,'acme','{"number":1,"at":"2026-12-25T23:38:25.824000Z","request_id":"req-e44179bf-3ecd-4b51-8621-b7756bfdb319","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/fleet","changed":11,"changes":[{"action":"created","kind":"Aggregate","id":"551708f8-e23b-4346-84eb-5f405b4a2fed","name":"rack=r0","fields":[]},{"action":"created","kind":"Aggregate","id":"8f386acf-88d5-4df7-9ff4-6b6029a57084","name":"tier=a","fields":[]},{"action":"created","kind":"Aggregate","id":"f8a72c0b-7922-4ff6-827a-a3be99f88979","name":"rack=r1","fields":[]},{"action":"created","kind":"Aggregate","id":"52a1c7fc-f8c9-454d-8601-19c2b5777d6a","name":"rack=r2","fields":[]},{"action":"created","kind":"Provider","id":"b20e5764-cf07-4d37-b486-6bf847db81be","name":"r0h0","fields":[]},{"action":"created","kind":"Provider","id":"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3","name":"r1h0","fields":[]},{"action":"created","kind":"Provider","id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","name":"r2h0","fields":[]},{"action":"created","kind":"Flavor","id":"c3202940-4d45-471c-8642-71d74fccce13","name":"used","fields":[]},{"action":"created","kind":"Flavor","id":"974ed668-bdce-4278-bb55-c73ff4ca38e6","name":"spare","fields":[]},{"action":"created","kind":"Scope","id":"rack","name":null,"fields":[]},{"action":"created","kind":"Group","id":"8c7385e3-96c1-4c74-b5ed-5763d32340da","name":"secret-group","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',1,'acme','{"id":"1","at":"2026-12-25T23:38:25.829000Z","action":"place","project":"acme","name":"secret-server","strategy":"balanced","servers":["a95c46b3-72ef-4ae3-89ef-89adb663b96f"],"choices":[{"host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"hosts":3,"reasons":[{"filter":"labels","removed":1,"message":"1 lacks the label tier=a"}],"scores":[{"host":"r0h0","score":-1.06},{"host":"r1h0","score":-1.06}],"unverified":[]}],"refusal":null,"external":null,"request":{"name":"secret-server","flavor":"used","labels":{"tier":"a"},"group":"secret-group","metadata":{"note":"x"}}}');
INSERT INTO "journal" VALUES('events',1,'acme','{"number":1,"at":"2026-12-25T23:38:25.829000Z","type":"booked","server":{"id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","name":"secret-server","host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"project":"acme","origin":"berth","flavor":"used","group":"secret-group","group_id":"8c7385e3-96c1-4c74-b5ed-5763d32340da","partition":null,"metadata":{"note":"x"},"created_at":"2026-12-25T23:38:25.829000Z","lost_traits":[],"groups":["secret-group"],"power":"running","cpu_traits":null,"numa":[]},"former_host":null,"previous":0}');
INSERT INTO "journal" VALUES('audit',2,'acme','{"number":2,"at":"2026-12-25T23:38:25.829000Z","request_id":"req-7b807fcd-dac4-4e44-8311-f4a6900f928b","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","name":null,"fields":[]},{"action":"created","kind":"Server","id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","name":"secret-server","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',3,'acme','{"number":3,"at":"2026-12-25T23:38:25.845000Z","request_id":"req-34f1c60c-4618-47e2-836c-7db00b96bd5c","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /image/v2/images","changed":1,"changes":[{"action":"created","kind":"Image","id":"f58083a3-27d6-4c16-a898-75176133431a","name":"spare","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',4,'acme','{"number":4,"at":"2026-12-25T23:38:25.847000Z","request_id":"req-5ab4028c-d655-4edd-8c34-635a14ba5de4","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /v2.1/os-aggregates","changed":1,"changes":[{"action":"created","kind":"Aggregate","id":"9b301eb5-4e99-45f5-8373-b3507340f293","name":"spare","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',5,'acme','{"number":5,"at":"2026-12-25T23:38:25.849000Z","request_id":"req-eefa28f2-6053-40a9-865d-ae63b76fb14c","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /v2.1/flavors/974ed668-bdce-4278-bb55-c73ff4ca38e6/os-extra_specs","changed":1,"changes":[{"action":"updated","kind":"Flavor","id":"974ed668-bdce-4278-bb55-c73ff4ca38e6","name":"spare","fields":["demand","extra"]}]}');
INSERT INTO "journal" VALUES('audit',6,'acme','{"number":6,"at":"2026-12-25T23:38:25.857000Z","request_id":"req-27adceb0-c9dc-4220-858d-826455a7f838","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /berth/v1/hosts/r2h0/facts","changed":1,"changes":[{"action":"created","kind":"HostFacts","id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',7,'acme','{"number":7,"at":"2026-12-25T23:38:25.859000Z","request_id":"req-80f9a8cd-aedb-4675-8a73-8cde357a8f85","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /traits/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',8,'acme','{"number":8,"at":"2026-12-25T23:38:25.864000Z","request_id":"req-95db6520-e19c-47e5-8bf7-27f10893e5d9","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /resource_classes/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomClass","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',9,'acme','{"number":9,"at":"2026-12-25T23:38:25.872000Z","request_id":"req-7e9eb2c7-15c5-40e9-8d94-d109433fbb31","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /allocations/de2cbdd8-09e7-4597-a62b-97c26e470e1c","changed":1,"changes":[{"action":"created","kind":"Server","id":"de2cbdd8-09e7-4597-a62b-97c26e470e1c","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',10,'acme','{"number":10,"at":"2026-12-25T23:38:25.875000Z","request_id":"req-59883716-3ded-440e-83b4-c59871e4f597","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/plans","changed":2,"changes":[{"action":"created","kind":"PlanText","id":"1","name":null,"fields":[]},{"action":"created","kind":"PlanStatus","id":"1","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',11,'acme','{"number":11,"at":"2026-12-25T23:38:27.044000Z","request_id":"req-a7681023-19f5-4044-8367-8d4d8496333c","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/plans/1/begin","changed":4,"changes":[{"action":"updated","kind":"Provider","id":"b20e5764-cf07-4d37-b486-6bf847db81be","name":"r0h0","fields":["traits","disabled_reason"]},{"action":"created","kind":"Server","id":"5a2db792-d677-5925-a7a1-506a8331f25f","name":"moving secret-server","fields":[]},{"action":"created","kind":"Migration","id":"5a2db792-d677-5925-a7a1-506a8331f25f","name":null,"fields":[]},{"action":"updated","kind":"PlanStatus","id":"1","name":null,"fields":["state","begun_at","awaited"]}]}');
INSERT INTO "journal" VALUES('audit',12,'acme','{"number":12,"at":"2026-12-25T23:38:27.049000Z","request_id":"req-fd0bee41-7cfe-474e-86b4-bddf649fe2cc","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/fleet","changed":6,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_GOLD","name":null,"fields":[]},{"action":"created","kind":"Aggregate","id":"4d7edf87-d92d-43b2-9807-816b9076169b","name":"affinity_zone=zöne 🙂","fields":[]},{"action":"created","kind":"Provider","id":"e77be138-d36c-4543-b801-58b6894cc0ab","name":"tree","fields":[]},{"action":"created","kind":"Provider","id":"ebab13df-768b-43f7-8a19-7c8138d9bd54","name":"numa0","fields":[]},{"action":"created","kind":"Provider","id":"09dba6f7-583f-4b6a-9ec6-835a0cb4728a","name":"numa1","fields":[]},{"action":"created","kind":"Group","id":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","name":"near","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',2,'acme','{"id":"2","at":"2026-12-25T23:38:27.052000Z","action":"place","project":"acme","name":"keyed","strategy":"balanced","servers":["75e21f91-4904-4183-8d9d-2ca37dedce03"],"choices":[{"host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"traits","removed":2,"message":"2 lack HW_CPU_X86_AVX2"}],"scores":[{"host":"tree","score":-8.66742}],"unverified":[]}],"refusal":null,"external":null,"request":{"name":"keyed","resources":{"MEMORY_MB":512},"traits":["HW_CPU_X86_AVX2","!CUSTOM_SPARE","in:CUSTOM_GOLD,HW_CPU_X86_SSE"],"parts":[{"resources":{"VCPU":2}},{"resources":{"VCPU":2}}],"group":"near","partition":"0"}}');
INSERT INTO "journal" VALUES('events',2,'acme','{"number":2,"at":"2026-12-25T23:38:27.052000Z","type":"booked","server":{"id":"75e21f91-4904-4183-8d9d-2ca37dedce03","name":"keyed","host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"project":"acme","origin":"berth","flavor":null,"group":"near","group_id":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","partition":"0","metadata":{},"created_at":"2026-12-25T23:38:27.052000Z","lost_traits":[],"groups":["near"],"power":"running","cpu_traits":null,"numa":[]},"former_host":null,"previous":1}');
INSERT INTO "journal" VALUES('audit',13,'acme','{"number":13,"at":"2026-12-25T23:38:27.052000Z","request_id":"req-0a8229aa-4b78-4985-8c60-e5db7570a130","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"75e21f91-4904-4183-8d9d-2ca37dedce03","name":null,"fields":[]},{"action":"created","kind":"Server","id":"75e21f91-4904-4183-8d9d-2ca37dedce03","name":"keyed","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',3,'acme','{"id":"3","at":"2026-12-25T23:38:27.067000Z","action":"place","project":"acme","name":"refused","strategy":"balanced","servers":[],"choices":[],"refusal":{"cause":"capacity","message":"4 hosts: 1 is disabled, 3 lack VCPU. Nearest: tree is 989 VCPU short.","hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"capacity","removed":3,"message":"3 lack VCPU"}],"nearest":[{"host":"tree","message":"is 989 VCPU short"},{"host":"r2h0","message":"is 991 VCPU short"},{"host":"r1h0","message":"is 993 VCPU short"}],"fitted":0},"external":null,"request":{"name":"refused","resources":{"VCPU":999}}}');
INSERT INTO "journal" VALUES('audit',14,'acme','{"number":14,"at":"2026-12-25T23:38:27.070000Z","request_id":"req-9276a220-0be0-47a7-8851-78b476c8d768","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/fleet","changed":6,"changes":[{"action":"created","kind":"Provider","id":"4bc462fb-5043-4083-9426-a3bb4e656259","name":"pins","fields":[]},{"action":"created","kind":"NumaLayout","id":"4bc462fb-5043-4083-9426-a3bb4e656259","name":null,"fields":[]},{"action":"created","kind":"SpareScope","id":"host","name":null,"fields":[]},{"action":"created","kind":"Server","id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","name":"found","fields":[]},{"action":"created","kind":"Pinning","id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","name":null,"fields":[]},{"action":"created","kind":"Membership","id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',15,'acme','{"number":15,"at":"2026-12-25T23:38:27.085000Z","request_id":"req-f3c377d0-7d84-4a1b-851b-3f54ed9c215f","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/sources/cloud","changed":1,"changes":[{"action":"created","kind":"Source","id":"cloud","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',16,'acme','{"number":16,"at":"2026-12-25T23:38:27.087000Z","request_id":"req-6317185f-ccd2-4a1e-8551-a1e4b9cd020a","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /berth/v1/nova/settings","changed":1,"changes":[{"action":"created","kind":"NovaConfig","id":"nova","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',17,'acme','{"number":17,"at":"2026-12-25T23:38:27.089000Z","request_id":"req-4695b800-ad14-4590-82e1-adf2e8ceb4f5","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /berth/v1/quotas/bolt","changed":1,"changes":[{"action":"created","kind":"Quota","id":"bolt","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',18,'acme','{"number":18,"at":"2026-12-25T23:38:27.090000Z","request_id":"req-a2102d70-8ba3-4012-8a19-55381ac0d9c1","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"PUT /berth/v1/tenant-labels","changed":2,"changes":[{"action":"created","kind":"TenantLabel","id":"rack","name":null,"fields":[]},{"action":"created","kind":"TenantLabel","id":"availability_zone","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',19,'acme','{"number":19,"at":"2026-12-25T23:38:27.232000Z","request_id":"req-ac11875f-1ea6-476c-8fee-f5e9da96b366","user":"4d368130-e203-4505-8dfa-3ea531cd4350","project":"acme","request":"POST /berth/v1/hosts/r2h0/disable","changed":1,"changes":[{"action":"updated","kind":"Provider","id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","name":"r2h0","fields":["traits","disabled_reason"]}]}');
CREATE TABLE load_history (
	shard INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	body BLOB NOT NULL, 
	PRIMARY KEY (shard, day)
);
INSERT INTO "load_history" VALUES(244,20812,X'5485C57EAB31267473FE2E6B00000000003E000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000003D000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000005802000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
CREATE TABLE load_readings (
	id BIGINT NOT NULL, 
	body BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE memberships (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "memberships" VALUES('20904803-2bf3-5e2d-9e45-2117abaca4d8','{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","group":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","more_groups":["8c7385e3-96c1-4c74-b5ed-5763d32340da"]}');
INSERT INTO "memberships" VALUES('75e21f91-4904-4183-8d9d-2ca37dedce03','{"id":"75e21f91-4904-4183-8d9d-2ca37dedce03","group":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","partition":"0"}');
INSERT INTO "memberships" VALUES('a95c46b3-72ef-4ae3-89ef-89adb663b96f','{"id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","group":"8c7385e3-96c1-4c74-b5ed-5763d32340da"}');
CREATE TABLE migrations (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "migrations" VALUES('5a2db792-d677-5925-a7a1-506a8331f25f','{"id":"5a2db792-d677-5925-a7a1-506a8331f25f","server":"a95c46b3-72ef-4ae3-89ef-89adb663b96f"}');
CREATE TABLE nova_config (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "nova_config" VALUES('nova','{"id":"nova","settings":{"enabled_filters":["ComputeFilter"]}}');
CREATE TABLE numa_layouts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "numa_layouts" VALUES('4bc462fb-5043-4083-9426-a3bb4e656259','{"id":"4bc462fb-5043-4083-9426-a3bb4e656259","nodes":[{"node":0,"memory_mb":16384,"dedicated":[[0,1],[2,3],[4,5],[6,7]],"shared":[90,91],"huge_pages":{"1048576":4}},{"node":1,"memory_mb":16384,"dedicated":[[100,101],[102,103],[104,105],[106,107]],"shared":[190,191],"huge_pages":{"1048576":4}}]}');
CREATE TABLE outages (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "outages" VALUES('10b5eec4-4223-4dc2-ac69-d5f08a7f6605','{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","since":1798241907.236}');
CREATE TABLE pinnings (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "pinnings" VALUES('20904803-2bf3-5e2d-9e45-2117abaca4d8','{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","host":"4bc462fb-5043-4083-9426-a3bb4e656259","cells":[{"node":0,"memory_mb":1024,"page_size_kb":1048576,"pins":[[0,0],[1,1]]}],"guessed":true}');
CREATE TABLE plan_texts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plan_texts" VALUES('1','{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"a95c46b3-72ef-4ae3-89ef-89adb663b96f\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}},\"how\":\"live\"}],\"group\":null,\"after\":[],\"wave\":null,\"emptied\":null,\"planned\":[]}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1,\"after\":0,\"bound\":0},{\"name\":\"highest load of the others, %\",\"before\":13,\"after\":25,\"bound\":null}],\"left\":[],\"ended\":\"optimal\",\"seconds\":1.12,\"unverified\":[],\"warnings\":[\"After this drain, the fleet has no room for the loss of r1h0. `berth capacity --if-lost host` then gives the details.\"],\"loads\":[{\"name\":\"r0h0\",\"before\":13,\"after\":0},{\"name\":\"r1h0\",\"before\":13,\"after\":25}],\"disables\":[\"r0h0\"]}"}');
CREATE TABLE plans (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plans" VALUES('1','{"id":"1","number":1,"kind":"drain","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","state":"applying","steps":1,"begun_at":1798241907.044,"awaited":{"a95c46b3-72ef-4ae3-89ef-89adb663b96f":{"b20e5764-cf07-4d37-b486-6bf847db81be":{"VCPU":1}}},"created_at":1798241905.875,"updated_at":1798241907.044}');
CREATE TABLE providers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "providers" VALUES('09dba6f7-583f-4b6a-9ec6-835a0cb4728a','{"id":"09dba6f7-583f-4b6a-9ec6-835a0cb4728a","number":6,"name":"numa1","parent":"e77be138-d36c-4543-b801-58b6894cc0ab","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798241907.049,"updated_at":1798241907.052}');
INSERT INTO "providers" VALUES('10b5eec4-4223-4dc2-ac69-d5f08a7f6605','{"id":"10b5eec4-4223-4dc2-ac69-d5f08a7f6605","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["52a1c7fc-f8c9-454d-8601-19c2b5777d6a"],"disabled_reason":"A fan.","created_at":1798241905.824,"updated_at":1798241907.232}');
INSERT INTO "providers" VALUES('4bc462fb-5043-4083-9426-a3bb4e656259','{"id":"4bc462fb-5043-4083-9426-a3bb4e656259","number":7,"name":"pins","generation":2,"inventories":{"PCPU":{"total":16},"MEMORY_MB":{"total":32768},"VCPU":{"total":4,"allocation_ratio":4.0}},"traits":["HW_CPU_HYPERTHREADING"],"aggregates":[],"created_at":1798241907.07,"updated_at":1798241907.07}');
INSERT INTO "providers" VALUES('9be3f2ef-1b4f-465a-a9a5-e52464f82ff3','{"id":"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["f8a72c0b-7922-4ff6-827a-a3be99f88979","8f386acf-88d5-4df7-9ff4-6b6029a57084"],"created_at":1798241905.824,"updated_at":1798241907.044}');
INSERT INTO "providers" VALUES('b20e5764-cf07-4d37-b486-6bf847db81be','{"id":"b20e5764-cf07-4d37-b486-6bf847db81be","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["8f386acf-88d5-4df7-9ff4-6b6029a57084","551708f8-e23b-4346-84eb-5f405b4a2fed"],"disabled_reason":"Drained by plan 1.","created_at":1798241905.824,"updated_at":1798241907.044}');
INSERT INTO "providers" VALUES('e77be138-d36c-4543-b801-58b6894cc0ab','{"id":"e77be138-d36c-4543-b801-58b6894cc0ab","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["CUSTOM_GOLD","HW_CPU_X86_AVX2"],"aggregates":["4d7edf87-d92d-43b2-9807-816b9076169b"],"created_at":1798241907.049,"updated_at":1798241907.052}');
INSERT INTO "providers" VALUES('ebab13df-768b-43f7-8a19-7c8138d9bd54','{"id":"ebab13df-768b-43f7-8a19-7c8138d9bd54","number":5,"name":"numa0","parent":"e77be138-d36c-4543-b801-58b6894cc0ab","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798241907.049,"updated_at":1798241907.052}');
CREATE TABLE quotas (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "quotas" VALUES('bolt','{"id":"bolt","resources":{"VCPU":100}}');
CREATE TABLE receipts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "receipts" VALUES('ffd0c6e8eeccb408bfb82ebad973ed2b','{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["75e21f91-4904-4183-8d9d-2ca37dedce03"],"decision":"2","created_at":1798241907.052}');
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
INSERT INTO "secrets" VALUES('database-id','{"id":"database-id","value":"a63a775477165b2a5afa580f0f67a35e"}');
INSERT INTO "secrets" VALUES('opaque-id-key','{"id":"opaque-id-key","value":"c3a978fa8a0ea95597943f88cda74e4a"}');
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
INSERT INTO "sequences" VALUES('Image','{"id":"Image","last":1}');
INSERT INTO "sequences" VALUES('PlanStatus','{"id":"PlanStatus","last":1}');
INSERT INTO "sequences" VALUES('Provider','{"id":"Provider","last":7}');
INSERT INTO "sequences" VALUES('Receipt','{"id":"Receipt","last":1}');
INSERT INTO "sequences" VALUES('Server','{"id":"Server","last":5}');
INSERT INTO "sequences" VALUES('Token','{"id":"Token","last":6}');
INSERT INTO "sequences" VALUES('audit','{"id":"audit","last":19}');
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
INSERT INTO "server_groups" VALUES('46dd8930-3a96-4d73-8f2e-cc40b74a1df1','{"id":"46dd8930-3a96-4d73-8f2e-cc40b74a1df1","number":2,"name":"near","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798241907.049}');
INSERT INTO "server_groups" VALUES('8c7385e3-96c1-4c74-b5ed-5763d32340da','{"id":"8c7385e3-96c1-4c74-b5ed-5763d32340da","number":1,"name":"secret-group","project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798241905.824}');
CREATE TABLE servers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "servers" VALUES('20904803-2bf3-5e2d-9e45-2117abaca4d8','{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","number":5,"project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","allocations":{"4bc462fb-5043-4083-9426-a3bb4e656259":{"MEMORY_MB":1024,"PCPU":2}},"name":"found","demand":{"resources":{"MEMORY_MB":1024,"PCPU":2},"traits":{"required":[],"forbidden":[]},"specs":[["hw:cpu_policy","dedicated"],["hw:mem_page_size","1GB"]],"numa":{"cells":[{"memory_mb":1024,"dedicated":[0,1]}],"page_size":1048576}},"created_at":1798241907.07,"cpu_traits":["HW_CPU_X86_AVX2"],"power":"paused","own_cpu":{"traits":["HW_CPU_X86_AVX2"]}}');
INSERT INTO "servers" VALUES('5a2db792-d677-5925-a7a1-506a8331f25f','{"id":"5a2db792-d677-5925-a7a1-506a8331f25f","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798241907.044}');
INSERT INTO "servers" VALUES('75e21f91-4904-4183-8d9d-2ca37dedce03','{"id":"75e21f91-4904-4183-8d9d-2ca37dedce03","number":4,"project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","allocations":{"e77be138-d36c-4543-b801-58b6894cc0ab":{"MEMORY_MB":512},"ebab13df-768b-43f7-8a19-7c8138d9bd54":{"VCPU":2},"09dba6f7-583f-4b6a-9ec6-835a0cb4728a":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["HW_CPU_X86_SSE","CUSTOM_GOLD"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798241907.052}');
INSERT INTO "servers" VALUES('a95c46b3-72ef-4ae3-89ef-89adb663b96f','{"id":"a95c46b3-72ef-4ae3-89ef-89adb663b96f","number":1,"project":"acme","user":"4d368130-e203-4505-8dfa-3ea531cd4350","allocations":{"b20e5764-cf07-4d37-b486-6bf847db81be":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"c3202940-4d45-471c-8642-71d74fccce13","metadata":{"note":"x"},"created_at":1798241905.829}');
INSERT INTO "servers" VALUES('de2cbdd8-09e7-4597-a62b-97c26e470e1c','{"id":"de2cbdd8-09e7-4597-a62b-97c26e470e1c","number":2,"project":"p","user":"u","allocations":{"9be3f2ef-1b4f-465a-a9a5-e52464f82ff3":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798241905.872,"updated_at":1798241905.872}');
CREATE TABLE sources (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "sources" VALUES('cloud','{"id":"cloud","read_at":1798241907.085}');
CREATE TABLE spare_scopes (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "spare_scopes" VALUES('host','{"id":"host"}');
CREATE TABLE tenant_labels (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "tenant_labels" VALUES('availability_zone','{"id":"availability_zone"}');
INSERT INTO "tenant_labels" VALUES('rack','{"id":"rack"}');
CREATE TABLE tokens (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "tokens" VALUES('160847b8-78a7-4aec-9e4d-2eb815386a4d','{"id":"160847b8-78a7-4aec-9e4d-2eb815386a4d","number":5,"name":"stranger","digest":"516dd9c2f85cd6bb1a0703657a9580063bf87311a4480a68b6a73f76f33d07ee","project":"bolt","role":"member","created_at":1798241905.82}');
INSERT INTO "tokens" VALUES('4d368130-e203-4505-8dfa-3ea531cd4350','{"id":"4d368130-e203-4505-8dfa-3ea531cd4350","number":4,"name":"admin","digest":"84ed5653dfc22d95fc60d470a765d6da0fcd3707bcb990c1c8c24d8b5603f95d","project":"acme","role":"admin","created_at":1798241905.82}');
INSERT INTO "tokens" VALUES('6fa31c7f-5064-47af-91d7-6897961d2cca','{"id":"6fa31c7f-5064-47af-91d7-6897961d2cca","number":6,"name":"spare","digest":"4adba0773afdae9a00380303c16f3571ceb5bd55c63e0215b52081c9811097f5","project":"bolt","role":"member","created_at":1798241905.82}');
INSERT INTO "tokens" VALUES('858517ef-3a07-47d1-9bbf-14abe002e69f','{"id":"858517ef-3a07-47d1-9bbf-14abe002e69f","number":1,"name":"reader","digest":"ee8102d37dd5312e1496ce90e8ab81d88cca46c14f19f09387706e60b2e410ef","project":"acme","role":"reader","created_at":1798241905.82}');
INSERT INTO "tokens" VALUES('9ea60c4d-abf9-4fea-9146-e0e04ed523e0','{"id":"9ea60c4d-abf9-4fea-9146-e0e04ed523e0","number":3,"name":"service","digest":"590f7507366c4fc33e647865f559cf56906a4e5c8342b2d6326bb4d6bf29a38d","project":"acme","role":"service","created_at":1798241905.82}');
INSERT INTO "tokens" VALUES('d5100cb6-62e7-455c-bc66-edf247a9cb5d','{"id":"d5100cb6-62e7-455c-bc66-edf247a9cb5d","number":2,"name":"member","digest":"dd9e82f52baf441e9bbf096da6b09472483a83626897ae616b81d388b7cbe580","project":"acme","role":"member","created_at":1798241905.82}');
CREATE TABLE turns (
	job VARCHAR(255) NOT NULL, 
	holder VARCHAR(255) NOT NULL, 
	ends BIGINT NOT NULL, 
	PRIMARY KEY (job)
);
CREATE INDEX journal_by_project ON journal (journal, project, number);
CREATE INDEX heartbeats_by_due ON heartbeats (due);
COMMIT;
