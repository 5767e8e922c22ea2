BEGIN TRANSACTION;
CREATE TABLE aggregates (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "aggregates" VALUES('02b33d9f-de64-414e-b6a8-a1055b115113','{"id":"02b33d9f-de64-414e-b6a8-a1055b115113","number":5,"name":"spare","created_at":1798195419.992}');
INSERT INTO "aggregates" VALUES('30a7410b-a9c1-48cf-a4d0-730be00f6f6b','{"id":"30a7410b-a9c1-48cf-a4d0-730be00f6f6b","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798195419.757}');
INSERT INTO "aggregates" VALUES('c82c8833-e0d1-4b25-9cc7-bbe739d071be','{"id":"c82c8833-e0d1-4b25-9cc7-bbe739d071be","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798195419.757}');
INSERT INTO "aggregates" VALUES('d6c23634-a547-457b-bdad-3932a2641bdb','{"id":"d6c23634-a547-457b-bdad-3932a2641bdb","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798195419.757}');
INSERT INTO "aggregates" VALUES('edd0901a-d859-467f-bfbe-ac76e0d63cca','{"id":"edd0901a-d859-467f-bfbe-ac76e0d63cca","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798195425.856}');
INSERT INTO "aggregates" VALUES('ff5291d2-e8a4-4186-85f5-9cf7bcf31513','{"id":"ff5291d2-e8a4-4186-85f5-9cf7bcf31513","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798195419.757}');
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE change_log (
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	parent_stamp BIGINT NOT NULL, 
	body TEXT, 
	PRIMARY KEY (revision)
);
INSERT INTO "change_log" VALUES(1,1015566187687267465,0,'[["secrets","database-id",{"id":"database-id","value":"3f9355825000cc2c0f563fb10fb7381c"}],["secrets","opaque-id-key",{"id":"opaque-id-key","value":"fb5c75d557c5c9b75dff0a32f5bcd461"}]]');
INSERT INTO "change_log" VALUES(2,1572164909524696325,1015566187687267465,'[["sequences","Token",{"id":"Token","last":6}],["tokens","86f10c0b-d70e-496e-b48c-d1a9397f42ea",{"id":"86f10c0b-d70e-496e-b48c-d1a9397f42ea","number":1,"name":"reader","digest":"f6f972e0bd8b45bbd5b24215ca03d8af07d6bfe23140437e156af4bb84409825","project":"acme","role":"reader","created_at":1798195419.727}],["tokens","9d4ba3f9-cdcb-47ba-9aae-1bd53c7d614a",{"id":"9d4ba3f9-cdcb-47ba-9aae-1bd53c7d614a","number":2,"name":"member","digest":"353fd722414edc816d0b547fc26c0a9eb9e243d8ec5304832ba9c0650f1a3276","project":"acme","role":"member","created_at":1798195419.727}],["tokens","3a4bbf45-494a-49af-9c84-2106ec23a09e",{"id":"3a4bbf45-494a-49af-9c84-2106ec23a09e","number":3,"name":"service","digest":"c24b83ef07f751eabd681aa98efd940de6c3d3e11833e83d939fc43e478dc7ea","project":"acme","role":"service","created_at":1798195419.727}],["tokens","153c2631-0d42-4c78-8223-aa03fb46e8a2",{"id":"153c2631-0d42-4c78-8223-aa03fb46e8a2","number":4,"name":"admin","digest":"efe85b3021b3814d8036aa7f7612c26d23b4db4cd7aaab675a11b61ec1c54fdc","project":"acme","role":"admin","created_at":1798195419.727}],["tokens","3fd3b9bd-7d60-4087-a373-f90b8f0f0181",{"id":"3fd3b9bd-7d60-4087-a373-f90b8f0f0181","number":5,"name":"stranger","digest":"7d62a3e6667a4a906287f58afba179aa7afd7e624317ae482d294511f9e5f740","project":"bolt","role":"member","created_at":1798195419.727}],["tokens","24447454-b189-4b82-b562-a9819a5bf2bc",{"id":"24447454-b189-4b82-b562-a9819a5bf2bc","number":6,"name":"spare","digest":"78f7143d81668f3bfd9b622ea48e1dcab3cc9c2c68acea548525e49f6c18978c","project":"bolt","role":"member","created_at":1798195419.727}]]');
INSERT INTO "change_log" VALUES(3,2646942142068772789,1572164909524696325,'[["sequences","Provider",{"id":"Provider","last":3}],["sequences","Aggregate",{"id":"Aggregate","last":4}],["sequences","Flavor",{"id":"Flavor","last":2}],["sequences","Group",{"id":"Group","last":1}],["sequences","audit",{"id":"audit","last":1}],["aggregates","30a7410b-a9c1-48cf-a4d0-730be00f6f6b",{"id":"30a7410b-a9c1-48cf-a4d0-730be00f6f6b","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798195419.757}],["aggregates","d6c23634-a547-457b-bdad-3932a2641bdb",{"id":"d6c23634-a547-457b-bdad-3932a2641bdb","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798195419.757}],["aggregates","ff5291d2-e8a4-4186-85f5-9cf7bcf31513",{"id":"ff5291d2-e8a4-4186-85f5-9cf7bcf31513","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798195419.757}],["aggregates","c82c8833-e0d1-4b25-9cc7-bbe739d071be",{"id":"c82c8833-e0d1-4b25-9cc7-bbe739d071be","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798195419.757}],["providers","24dbcb76-9df3-45c6-b3bd-2cef5b200518",{"id":"24dbcb76-9df3-45c6-b3bd-2cef5b200518","number":1,"name":"r0h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","30a7410b-a9c1-48cf-a4d0-730be00f6f6b"],"created_at":1798195419.757,"updated_at":1798195419.757}],["providers","c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed",{"id":"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed","number":2,"name":"r1h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","ff5291d2-e8a4-4186-85f5-9cf7bcf31513"],"created_at":1798195419.757,"updated_at":1798195419.757}],["providers","b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417",{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","number":3,"name":"r2h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["c82c8833-e0d1-4b25-9cc7-bbe739d071be"],"created_at":1798195419.757,"updated_at":1798195419.757}],["flavors","6a18f161-d709-44f2-af88-53cd4a526330",{"id":"6a18f161-d709-44f2-af88-53cd4a526330","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798195419.757}],["flavors","d206d820-755f-43f3-849f-32a444e68ee5",{"id":"d206d820-755f-43f3-849f-32a444e68ee5","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798195419.757}],["scopes","rack",{"id":"rack"}],["server_groups","08e4ef48-927a-4e63-a704-7ee40f40e18f",{"id":"08e4ef48-927a-4e63-a704-7ee40f40e18f","number":1,"name":"secret-group","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798195419.757}]]');
INSERT INTO "change_log" VALUES(4,4099777713074210541,2646942142068772789,'[["sequences","Server",{"id":"Server","last":1}],["sequences","decisions",{"id":"decisions","last":1}],["sequences","events",{"id":"events","last":1}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":1}],["sequences","audit",{"id":"audit","last":2}],["memberships","882cfbaf-c3a6-47a5-80a8-2763d3732e45",{"id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","group":"08e4ef48-927a-4e63-a704-7ee40f40e18f"}],["servers","882cfbaf-c3a6-47a5-80a8-2763d3732e45",{"id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","number":1,"project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","allocations":{"24dbcb76-9df3-45c6-b3bd-2cef5b200518":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"6a18f161-d709-44f2-af88-53cd4a526330","metadata":{"note":"x"},"created_at":1798195419.808}],["providers","24dbcb76-9df3-45c6-b3bd-2cef5b200518",{"id":"24dbcb76-9df3-45c6-b3bd-2cef5b200518","number":1,"name":"r0h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","30a7410b-a9c1-48cf-a4d0-730be00f6f6b"],"created_at":1798195419.757,"updated_at":1798195419.808}]]');
INSERT INTO "change_log" VALUES(5,1963224586117826962,4099777713074210541,'[["sequences","Aggregate",{"id":"Aggregate","last":5}],["sequences","audit",{"id":"audit","last":3}],["aggregates","02b33d9f-de64-414e-b6a8-a1055b115113",{"id":"02b33d9f-de64-414e-b6a8-a1055b115113","number":5,"name":"spare","created_at":1798195419.992}]]');
INSERT INTO "change_log" VALUES(6,417233803279585302,1963224586117826962,'[["flavors","d206d820-755f-43f3-849f-32a444e68ee5",{"id":"d206d820-755f-43f3-849f-32a444e68ee5","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798195419.757,"updated_at":1798195420.005}],["sequences","audit",{"id":"audit","last":4}]]');
INSERT INTO "change_log" VALUES(7,4375865504498678896,417233803279585302,'[["host_facts","b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417",{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}],["sequences","audit",{"id":"audit","last":5}]]');
INSERT INTO "change_log" VALUES(8,4110877746133509897,4375865504498678896,'[["custom_traits","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","created_at":1798195420.058}],["sequences","audit",{"id":"audit","last":6}]]');
INSERT INTO "change_log" VALUES(9,5319695359274731424,4110877746133509897,'[["sequences","CustomClass",{"id":"CustomClass","last":1}],["sequences","audit",{"id":"audit","last":7}],["custom_classes","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","number":1,"created_at":1798195420.1}]]');
INSERT INTO "change_log" VALUES(10,379756929525765438,5319695359274731424,'[["sequences","Server",{"id":"Server","last":2}],["sequences","audit",{"id":"audit","last":8}],["servers","a2dd37f8-386d-4718-ac51-391a8fd4bc65",{"id":"a2dd37f8-386d-4718-ac51-391a8fd4bc65","number":2,"project":"p","user":"u","allocations":{"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798195420.158,"updated_at":1798195420.158}],["providers","c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed",{"id":"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed","number":2,"name":"r1h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","ff5291d2-e8a4-4186-85f5-9cf7bcf31513"],"created_at":1798195419.757,"updated_at":1798195420.158}]]');
INSERT INTO "change_log" VALUES(11,8882938415459785895,379756929525765438,'[["sequences","PlanStatus",{"id":"PlanStatus","last":1}],["sequences","audit",{"id":"audit","last":9}],["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"planning","created_at":1798195420.186,"updated_at":1798195420.186}]]');
INSERT INTO "change_log" VALUES(12,6283308323409887267,8882938415459785895,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"planning","created_at":1798195420.186,"updated_at":1798195421.316}]]');
INSERT INTO "change_log" VALUES(13,1480537227577687827,6283308323409887267,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"planning","created_at":1798195420.186,"updated_at":1798195422.436}]]');
INSERT INTO "change_log" VALUES(14,477395446395082527,1480537227577687827,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"planning","created_at":1798195420.186,"updated_at":1798195423.524}]]');
INSERT INTO "change_log" VALUES(15,4361034511506440160,477395446395082527,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"planning","created_at":1798195420.186,"updated_at":1798195424.608}]]');
INSERT INTO "change_log" VALUES(16,1764241411540433964,4361034511506440160,'[["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"882cfbaf-c3a6-47a5-80a8-2763d3732e45\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}}}],\"group\":null}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1.0,\"after\":0.0,\"bound\":0.0}],\"left\":[],\"ended\":\"optimal\",\"seconds\":5.16}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"ready","steps":1,"created_at":1798195420.186,"updated_at":1798195425.393}]]');
INSERT INTO "change_log" VALUES(17,8729662226938777558,1764241411540433964,'[["providers","24dbcb76-9df3-45c6-b3bd-2cef5b200518",{"id":"24dbcb76-9df3-45c6-b3bd-2cef5b200518","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","30a7410b-a9c1-48cf-a4d0-730be00f6f6b"],"disabled_reason":"Drained by plan 1.","created_at":1798195419.757,"updated_at":1798195425.764}],["providers","c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed",{"id":"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","ff5291d2-e8a4-4186-85f5-9cf7bcf31513"],"created_at":1798195419.757,"updated_at":1798195425.764}],["sequences","Server",{"id":"Server","last":3}],["sequences","audit",{"id":"audit","last":10}],["memberships","cfb80249-4451-5d67-bbc7-6e4b0d61d765",{"id":"cfb80249-4451-5d67-bbc7-6e4b0d61d765","group":"08e4ef48-927a-4e63-a704-7ee40f40e18f","stands_for":"882cfbaf-c3a6-47a5-80a8-2763d3732e45"}],["servers","cfb80249-4451-5d67-bbc7-6e4b0d61d765",{"id":"cfb80249-4451-5d67-bbc7-6e4b0d61d765","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798195425.764}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"applying","steps":1,"begun_at":1798195425.764,"awaited":{"882cfbaf-c3a6-47a5-80a8-2763d3732e45":{"24dbcb76-9df3-45c6-b3bd-2cef5b200518":{"VCPU":1}}},"created_at":1798195420.186,"updated_at":1798195425.764}]]');
INSERT INTO "change_log" VALUES(18,6316023798985356464,8729662226938777558,'[["sequences","Provider",{"id":"Provider","last":6}],["sequences","Aggregate",{"id":"Aggregate","last":6}],["sequences","Group",{"id":"Group","last":2}],["sequences","audit",{"id":"audit","last":11}],["custom_traits","CUSTOM_GOLD",{"id":"CUSTOM_GOLD","created_at":1798195425.856}],["aggregates","edd0901a-d859-467f-bfbe-ac76e0d63cca",{"id":"edd0901a-d859-467f-bfbe-ac76e0d63cca","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798195425.856}],["providers","984caf92-270b-4635-8ec4-0f2f66d30ce6",{"id":"984caf92-270b-4635-8ec4-0f2f66d30ce6","number":4,"name":"tree","generation":1,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["CUSTOM_GOLD","HW_CPU_X86_AVX2"],"aggregates":["edd0901a-d859-467f-bfbe-ac76e0d63cca"],"created_at":1798195425.856,"updated_at":1798195425.856}],["providers","c4fc0641-4501-4f1e-9136-f4d43488194b",{"id":"c4fc0641-4501-4f1e-9136-f4d43488194b","number":5,"name":"numa0","parent":"984caf92-270b-4635-8ec4-0f2f66d30ce6","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798195425.856,"updated_at":1798195425.856}],["providers","997da71d-2d33-4797-b0e3-064f183031e0",{"id":"997da71d-2d33-4797-b0e3-064f183031e0","number":6,"name":"numa1","parent":"984caf92-270b-4635-8ec4-0f2f66d30ce6","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798195425.856,"updated_at":1798195425.856}],["server_groups","0a855905-427b-4d06-ae4c-f75a8e5589f2",{"id":"0a855905-427b-4d06-ae4c-f75a8e5589f2","number":2,"name":"near","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798195425.856}]]');
INSERT INTO "change_log" VALUES(19,4009578415838109821,6316023798985356464,'[["sequences","Server",{"id":"Server","last":4}],["sequences","decisions",{"id":"decisions","last":2}],["sequences","events",{"id":"events","last":2}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":2}],["sequences","Receipt",{"id":"Receipt","last":1}],["sequences","audit",{"id":"audit","last":12}],["memberships","5d62ff57-3ba5-4602-a28a-f9619d2e97db",{"id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","group":"0a855905-427b-4d06-ae4c-f75a8e5589f2","partition":"0"}],["servers","5d62ff57-3ba5-4602-a28a-f9619d2e97db",{"id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","number":4,"project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","allocations":{"984caf92-270b-4635-8ec4-0f2f66d30ce6":{"MEMORY_MB":512},"c4fc0641-4501-4f1e-9136-f4d43488194b":{"VCPU":2},"997da71d-2d33-4797-b0e3-064f183031e0":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["CUSTOM_GOLD","HW_CPU_X86_SSE"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798195425.928}],["providers","984caf92-270b-4635-8ec4-0f2f66d30ce6",{"id":"984caf92-270b-4635-8ec4-0f2f66d30ce6","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["CUSTOM_GOLD","HW_CPU_X86_AVX2"],"aggregates":["edd0901a-d859-467f-bfbe-ac76e0d63cca"],"created_at":1798195425.856,"updated_at":1798195425.928}],["providers","c4fc0641-4501-4f1e-9136-f4d43488194b",{"id":"c4fc0641-4501-4f1e-9136-f4d43488194b","number":5,"name":"numa0","parent":"984caf92-270b-4635-8ec4-0f2f66d30ce6","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798195425.856,"updated_at":1798195425.928}],["providers","997da71d-2d33-4797-b0e3-064f183031e0",{"id":"997da71d-2d33-4797-b0e3-064f183031e0","number":6,"name":"numa1","parent":"984caf92-270b-4635-8ec4-0f2f66d30ce6","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798195425.856,"updated_at":1798195425.928}],["receipts","ffd0c6e8eeccb408bfb82ebad973ed2b",{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["5d62ff57-3ba5-4602-a28a-f9619d2e97db"],"decision":"2","created_at":1798195425.928}]]');
INSERT INTO "change_log" VALUES(20,6671636914251395495,4009578415838109821,'[["sequences","decisions",{"id":"decisions","last":3}]]');
INSERT INTO "change_log" VALUES(21,7123503189749308645,6671636914251395495,'[["providers","b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417",{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["c82c8833-e0d1-4b25-9cc7-bbe739d071be"],"disabled_reason":"A fan.","created_at":1798195419.757,"updated_at":1798195426.153}],["sequences","audit",{"id":"audit","last":13}]]');
INSERT INTO "change_log" VALUES(22,5019225975728109124,7123503189749308645,'[["outages","b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417",{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","since":1798195426.223}]]');
CREATE TABLE custom_classes (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_classes" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","number":1,"created_at":1798195420.1}');
CREATE TABLE custom_traits (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_traits" VALUES('CUSTOM_GOLD','{"id":"CUSTOM_GOLD","created_at":1798195425.856}');
INSERT INTO "custom_traits" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","created_at":1798195420.058}');
CREATE TABLE flavors (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "flavors" VALUES('6a18f161-d709-44f2-af88-53cd4a526330','{"id":"6a18f161-d709-44f2-af88-53cd4a526330","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798195419.757}');
INSERT INTO "flavors" VALUES('d206d820-755f-43f3-849f-32a444e68ee5','{"id":"d206d820-755f-43f3-849f-32a444e68ee5","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798195419.757,"updated_at":1798195420.005}');
CREATE TABLE head (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "head" VALUES(1,22,5019225975728109124);
CREATE TABLE heartbeats (
	host VARCHAR(255) NOT NULL, 
	due BIGINT NOT NULL, 
	period INTEGER NOT NULL, 
	PRIMARY KEY (host)
);
INSERT INTO "heartbeats" VALUES('b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417',1798195456188,30000);
CREATE TABLE host_facts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "host_facts" VALUES('b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417','{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}');
CREATE TABLE journal (
	journal VARCHAR(32) NOT NULL, 
	number BIGINT NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (journal, number)
);
INSERT INTO "journal" VALUES('audit',1,'acme','{"number":1,"at":"2026-12-25T10:43:39.757000Z","request_id":"req-5b1d472a-1a47-4e7a-931f-1c6411dfefba","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/fleet","changed":11,"changes":[{"action":"created","kind":"Aggregate","id":"30a7410b-a9c1-48cf-a4d0-730be00f6f6b","name":"rack=r0","fields":[]},{"action":"created","kind":"Aggregate","id":"d6c23634-a547-457b-bdad-3932a2641bdb","name":"tier=a","fields":[]},{"action":"created","kind":"Aggregate","id":"ff5291d2-e8a4-4186-85f5-9cf7bcf31513","name":"rack=r1","fields":[]},{"action":"created","kind":"Aggregate","id":"c82c8833-e0d1-4b25-9cc7-bbe739d071be","name":"rack=r2","fields":[]},{"action":"created","kind":"Provider","id":"24dbcb76-9df3-45c6-b3bd-2cef5b200518","name":"r0h0","fields":[]},{"action":"created","kind":"Provider","id":"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed","name":"r1h0","fields":[]},{"action":"created","kind":"Provider","id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","name":"r2h0","fields":[]},{"action":"created","kind":"Flavor","id":"6a18f161-d709-44f2-af88-53cd4a526330","name":"used","fields":[]},{"action":"created","kind":"Flavor","id":"d206d820-755f-43f3-849f-32a444e68ee5","name":"spare","fields":[]},{"action":"created","kind":"Scope","id":"rack","name":null,"fields":[]},{"action":"created","kind":"Group","id":"08e4ef48-927a-4e63-a704-7ee40f40e18f","name":"secret-group","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',1,'acme','{"id":"1","at":"2026-12-25T10:43:39.808000Z","action":"place","project":"acme","name":"secret-server","strategy":"balanced","servers":["882cfbaf-c3a6-47a5-80a8-2763d3732e45"],"choices":[{"host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"hosts":3,"reasons":[{"filter":"labels","removed":1,"message":"1 lacks the label tier=a"}],"scores":[{"host":"r0h0","score":-1.06},{"host":"r1h0","score":-1.06}]}],"refusal":null,"external":null}');
INSERT INTO "journal" VALUES('events',1,'acme','{"number":1,"at":"2026-12-25T10:43:39.808000Z","type":"booked","server":{"id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","name":"secret-server","host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"project":"acme","origin":"berth","flavor":"used","group":"secret-group","group_id":"08e4ef48-927a-4e63-a704-7ee40f40e18f","partition":null,"metadata":{"note":"x"},"created_at":"2026-12-25T10:43:39.808000Z","lost_traits":[]},"former_host":null,"previous":0}');
INSERT INTO "journal" VALUES('audit',2,'acme','{"number":2,"at":"2026-12-25T10:43:39.808000Z","request_id":"req-a0ee023a-b0a1-4b30-b79e-af44af8297f8","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","name":null,"fields":[]},{"action":"created","kind":"Server","id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","name":"secret-server","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',3,'acme','{"number":3,"at":"2026-12-25T10:43:39.992000Z","request_id":"req-618ab569-6dbd-4848-b817-2b3d8c6595ef","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /v2.1/os-aggregates","changed":1,"changes":[{"action":"created","kind":"Aggregate","id":"02b33d9f-de64-414e-b6a8-a1055b115113","name":"spare","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',4,'acme','{"number":4,"at":"2026-12-25T10:43:40.005000Z","request_id":"req-3a288e14-0588-4c37-ba67-ab8e1ee82565","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /v2.1/flavors/d206d820-755f-43f3-849f-32a444e68ee5/os-extra_specs","changed":1,"changes":[{"action":"updated","kind":"Flavor","id":"d206d820-755f-43f3-849f-32a444e68ee5","name":"spare","fields":["extra"]}]}');
INSERT INTO "journal" VALUES('audit',5,'acme','{"number":5,"at":"2026-12-25T10:43:40.032000Z","request_id":"req-04c266c1-3301-4e95-a001-de352b0b3088","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"PUT /berth/v1/hosts/r2h0/facts","changed":1,"changes":[{"action":"created","kind":"HostFacts","id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',6,'acme','{"number":6,"at":"2026-12-25T10:43:40.058000Z","request_id":"req-739bb745-cd04-41cf-a42a-f5c51e9ef135","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"PUT /traits/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',7,'acme','{"number":7,"at":"2026-12-25T10:43:40.100000Z","request_id":"req-862fca93-acf8-4928-bafd-ab3af808d099","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"PUT /resource_classes/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomClass","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',8,'acme','{"number":8,"at":"2026-12-25T10:43:40.158000Z","request_id":"req-abb08920-ccb1-4863-aeeb-a86704318a06","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"PUT /allocations/a2dd37f8-386d-4718-ac51-391a8fd4bc65","changed":1,"changes":[{"action":"created","kind":"Server","id":"a2dd37f8-386d-4718-ac51-391a8fd4bc65","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',9,'acme','{"number":9,"at":"2026-12-25T10:43:40.186000Z","request_id":"req-c6b7fedc-2db9-4367-b670-4593b75760cd","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/plans","changed":2,"changes":[{"action":"created","kind":"PlanText","id":"1","name":null,"fields":[]},{"action":"created","kind":"PlanStatus","id":"1","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',10,'acme','{"number":10,"at":"2026-12-25T10:43:45.764000Z","request_id":"req-c66c7124-26fe-4069-afdd-6c55fd415ecd","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/plans/1/begin","changed":4,"changes":[{"action":"updated","kind":"Provider","id":"24dbcb76-9df3-45c6-b3bd-2cef5b200518","name":"r0h0","fields":["traits","disabled_reason"]},{"action":"created","kind":"Membership","id":"cfb80249-4451-5d67-bbc7-6e4b0d61d765","name":null,"fields":[]},{"action":"created","kind":"Server","id":"cfb80249-4451-5d67-bbc7-6e4b0d61d765","name":"moving secret-server","fields":[]},{"action":"updated","kind":"PlanStatus","id":"1","name":null,"fields":["state","begun_at","awaited"]}]}');
INSERT INTO "journal" VALUES('audit',11,'acme','{"number":11,"at":"2026-12-25T10:43:45.856000Z","request_id":"req-17f1db15-ce46-4d20-9acc-0e11ca8b2618","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/fleet","changed":6,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_GOLD","name":null,"fields":[]},{"action":"created","kind":"Aggregate","id":"edd0901a-d859-467f-bfbe-ac76e0d63cca","name":"affinity_zone=zöne 🙂","fields":[]},{"action":"created","kind":"Provider","id":"984caf92-270b-4635-8ec4-0f2f66d30ce6","name":"tree","fields":[]},{"action":"created","kind":"Provider","id":"c4fc0641-4501-4f1e-9136-f4d43488194b","name":"numa0","fields":[]},{"action":"created","kind":"Provider","id":"997da71d-2d33-4797-b0e3-064f183031e0","name":"numa1","fields":[]},{"action":"created","kind":"Group","id":"0a855905-427b-4d06-ae4c-f75a8e5589f2","name":"near","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',2,'acme','{"id":"2","at":"2026-12-25T10:43:45.928000Z","action":"place","project":"acme","name":"keyed","strategy":"balanced","servers":["5d62ff57-3ba5-4602-a28a-f9619d2e97db"],"choices":[{"host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"traits","removed":2,"message":"2 lack HW_CPU_X86_AVX2"}],"scores":[{"host":"tree","score":-8.66742}]}],"refusal":null,"external":null}');
INSERT INTO "journal" VALUES('events',2,'acme','{"number":2,"at":"2026-12-25T10:43:45.928000Z","type":"booked","server":{"id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","name":"keyed","host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"project":"acme","origin":"berth","flavor":null,"group":"near","group_id":"0a855905-427b-4d06-ae4c-f75a8e5589f2","partition":"0","metadata":{},"created_at":"2026-12-25T10:43:45.928000Z","lost_traits":[]},"former_host":null,"previous":1}');
INSERT INTO "journal" VALUES('audit',12,'acme','{"number":12,"at":"2026-12-25T10:43:45.928000Z","request_id":"req-420e6d04-38da-4ef1-bebe-f2c10340c853","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","name":null,"fields":[]},{"action":"created","kind":"Server","id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","name":"keyed","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',3,'acme','{"id":"3","at":"2026-12-25T10:43:46.105000Z","action":"place","project":"acme","name":"refused","strategy":"balanced","servers":[],"choices":[],"refusal":{"cause":"capacity","message":"4 hosts: 1 is disabled, 3 lack VCPU. Nearest: tree is 989 VCPU short.","hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"capacity","removed":3,"message":"3 lack VCPU"}],"nearest":[{"host":"tree","message":"is 989 VCPU short"},{"host":"r2h0","message":"is 991 VCPU short"},{"host":"r1h0","message":"is 993 VCPU short"}],"fitted":0},"external":null}');
INSERT INTO "journal" VALUES('audit',13,'acme','{"number":13,"at":"2026-12-25T10:43:46.153000Z","request_id":"req-9c4a6368-40ff-4cc7-8071-18fd59ba9ff4","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","project":"acme","request":"POST /berth/v1/hosts/r2h0/disable","changed":1,"changes":[{"action":"updated","kind":"Provider","id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","name":"r2h0","fields":["traits","disabled_reason"]}]}');
CREATE TABLE memberships (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "memberships" VALUES('5d62ff57-3ba5-4602-a28a-f9619d2e97db','{"id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","group":"0a855905-427b-4d06-ae4c-f75a8e5589f2","partition":"0"}');
INSERT INTO "memberships" VALUES('882cfbaf-c3a6-47a5-80a8-2763d3732e45','{"id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","group":"08e4ef48-927a-4e63-a704-7ee40f40e18f"}');
INSERT INTO "memberships" VALUES('cfb80249-4451-5d67-bbc7-6e4b0d61d765','{"id":"cfb80249-4451-5d67-bbc7-6e4b0d61d765","group":"08e4ef48-927a-4e63-a704-7ee40f40e18f","stands_for":"882cfbaf-c3a6-47a5-80a8-2763d3732e45"}');
CREATE TABLE outages (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "outages" VALUES('b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417','{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","since":1798195426.223}');
CREATE TABLE plan_texts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plan_texts" VALUES('1','{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"882cfbaf-c3a6-47a5-80a8-2763d3732e45\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}}}],\"group\":null}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1.0,\"after\":0.0,\"bound\":0.0}],\"left\":[],\"ended\":\"optimal\",\"seconds\":5.16}"}');
CREATE TABLE plans (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plans" VALUES('1','{"id":"1","number":1,"kind":"drain","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","state":"applying","steps":1,"begun_at":1798195425.764,"awaited":{"882cfbaf-c3a6-47a5-80a8-2763d3732e45":{"24dbcb76-9df3-45c6-b3bd-2cef5b200518":{"VCPU":1}}},"created_at":1798195420.186,"updated_at":1798195425.764}');
CREATE TABLE providers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "providers" VALUES('24dbcb76-9df3-45c6-b3bd-2cef5b200518','{"id":"24dbcb76-9df3-45c6-b3bd-2cef5b200518","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","30a7410b-a9c1-48cf-a4d0-730be00f6f6b"],"disabled_reason":"Drained by plan 1.","created_at":1798195419.757,"updated_at":1798195425.764}');
INSERT INTO "providers" VALUES('984caf92-270b-4635-8ec4-0f2f66d30ce6','{"id":"984caf92-270b-4635-8ec4-0f2f66d30ce6","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["CUSTOM_GOLD","HW_CPU_X86_AVX2"],"aggregates":["edd0901a-d859-467f-bfbe-ac76e0d63cca"],"created_at":1798195425.856,"updated_at":1798195425.928}');
INSERT INTO "providers" VALUES('997da71d-2d33-4797-b0e3-064f183031e0','{"id":"997da71d-2d33-4797-b0e3-064f183031e0","number":6,"name":"numa1","parent":"984caf92-270b-4635-8ec4-0f2f66d30ce6","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798195425.856,"updated_at":1798195425.928}');
INSERT INTO "providers" VALUES('b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417','{"id":"b48ba1c2-2af3-4895-9fa8-ccf0f5fd5417","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["c82c8833-e0d1-4b25-9cc7-bbe739d071be"],"disabled_reason":"A fan.","created_at":1798195419.757,"updated_at":1798195426.153}');
INSERT INTO "providers" VALUES('c4fc0641-4501-4f1e-9136-f4d43488194b','{"id":"c4fc0641-4501-4f1e-9136-f4d43488194b","number":5,"name":"numa0","parent":"984caf92-270b-4635-8ec4-0f2f66d30ce6","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798195425.856,"updated_at":1798195425.928}');
INSERT INTO "providers" VALUES('c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed','{"id":"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["d6c23634-a547-457b-bdad-3932a2641bdb","ff5291d2-e8a4-4186-85f5-9cf7bcf31513"],"created_at":1798195419.757,"updated_at":1798195425.764}');
CREATE TABLE receipts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "receipts" VALUES('ffd0c6e8eeccb408bfb82ebad973ed2b','{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["5d62ff57-3ba5-4602-a28a-f9619d2e97db"],"decision":"2","created_at":1798195425.928}');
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
INSERT INTO "secrets" VALUES('database-id','{"id":"database-id","value":"3f9355825000cc2c0f563fb10fb7381c"}');
INSERT INTO "secrets" VALUES('opaque-id-key','{"id":"opaque-id-key","value":"fb5c75d557c5c9b75dff0a32f5bcd461"}');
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
INSERT INTO "server_groups" VALUES('08e4ef48-927a-4e63-a704-7ee40f40e18f','{"id":"08e4ef48-927a-4e63-a704-7ee40f40e18f","number":1,"name":"secret-group","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798195419.757}');
INSERT INTO "server_groups" VALUES('0a855905-427b-4d06-ae4c-f75a8e5589f2','{"id":"0a855905-427b-4d06-ae4c-f75a8e5589f2","number":2,"name":"near","project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798195425.856}');
CREATE TABLE servers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "servers" VALUES('5d62ff57-3ba5-4602-a28a-f9619d2e97db','{"id":"5d62ff57-3ba5-4602-a28a-f9619d2e97db","number":4,"project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","allocations":{"984caf92-270b-4635-8ec4-0f2f66d30ce6":{"MEMORY_MB":512},"c4fc0641-4501-4f1e-9136-f4d43488194b":{"VCPU":2},"997da71d-2d33-4797-b0e3-064f183031e0":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["CUSTOM_GOLD","HW_CPU_X86_SSE"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798195425.928}');
INSERT INTO "servers" VALUES('882cfbaf-c3a6-47a5-80a8-2763d3732e45','{"id":"882cfbaf-c3a6-47a5-80a8-2763d3732e45","number":1,"project":"acme","user":"153c2631-0d42-4c78-8223-aa03fb46e8a2","allocations":{"24dbcb76-9df3-45c6-b3bd-2cef5b200518":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"6a18f161-d709-44f2-af88-53cd4a526330","metadata":{"note":"x"},"created_at":1798195419.808}');
INSERT INTO "servers" VALUES('a2dd37f8-386d-4718-ac51-391a8fd4bc65','{"id":"a2dd37f8-386d-4718-ac51-391a8fd4bc65","number":2,"project":"p","user":"u","allocations":{"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798195420.158,"updated_at":1798195420.158}');
INSERT INTO "servers" VALUES('cfb80249-4451-5d67-bbc7-6e4b0d61d765','{"id":"cfb80249-4451-5d67-bbc7-6e4b0d61d765","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"c6ccc1b0-d158-43fc-81fa-b3de32f4d9ed":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798195425.764}');
CREATE TABLE tokens (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "tokens" VALUES('153c2631-0d42-4c78-8223-aa03fb46e8a2','{"id":"153c2631-0d42-4c78-8223-aa03fb46e8a2","number":4,"name":"admin","digest":"efe85b3021b3814d8036aa7f7612c26d23b4db4cd7aaab675a11b61ec1c54fdc","project":"acme","role":"admin","created_at":1798195419.727}');
INSERT INTO "tokens" VALUES('24447454-b189-4b82-b562-a9819a5bf2bc','{"id":"24447454-b189-4b82-b562-a9819a5bf2bc","number":6,"name":"spare","digest":"78f7143d81668f3bfd9b622ea48e1dcab3cc9c2c68acea548525e49f6c18978c","project":"bolt","role":"member","created_at":1798195419.727}');
INSERT INTO "tokens" VALUES('3a4bbf45-494a-49af-9c84-2106ec23a09e','{"id":"3a4bbf45-494a-49af-9c84-2106ec23a09e","number":3,"name":"service","digest":"c24b83ef07f751eabd681aa98efd940de6c3d3e11833e83d939fc43e478dc7ea","project":"acme","role":"service","created_at":1798195419.727}');
INSERT INTO "tokens" VALUES('3fd3b9bd-7d60-4087-a373-f90b8f0f0181','{"id":"3fd3b9bd-7d60-4087-a373-f90b8f0f0181","number":5,"name":"stranger","digest":"7d62a3e6667a4a906287f58afba179aa7afd7e624317ae482d294511f9e5f740","project":"bolt","role":"member","created_at":1798195419.727}');
INSERT INTO "tokens" VALUES('86f10c0b-d70e-496e-b48c-d1a9397f42ea','{"id":"86f10c0b-d70e-496e-b48c-d1a9397f42ea","number":1,"name":"reader","digest":"f6f972e0bd8b45bbd5b24215ca03d8af07d6bfe23140437e156af4bb84409825","project":"acme","role":"reader","created_at":1798195419.727}');
INSERT INTO "tokens" VALUES('9d4ba3f9-cdcb-47ba-9aae-1bd53c7d614a','{"id":"9d4ba3f9-cdcb-47ba-9aae-1bd53c7d614a","number":2,"name":"member","digest":"353fd722414edc816d0b547fc26c0a9eb9e243d8ec5304832ba9c0650f1a3276","project":"acme","role":"member","created_at":1798195419.727}');
CREATE INDEX journal_by_project ON journal (journal, project, number);
CREATE INDEX heartbeats_by_due ON heartbeats (due);
COMMIT;
