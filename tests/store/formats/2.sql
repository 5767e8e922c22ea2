BEGIN TRANSACTION;
CREATE TABLE aggregates (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "aggregates" VALUES('03095dad-5495-49ef-b6a1-cc8ff57afa53','{"id":"03095dad-5495-49ef-b6a1-cc8ff57afa53","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798230676.565}');
INSERT INTO "aggregates" VALUES('65cdd942-ac86-4032-8d70-91512463ad48','{"id":"65cdd942-ac86-4032-8d70-91512463ad48","number":5,"name":"spare","created_at":1798230667.822}');
INSERT INTO "aggregates" VALUES('71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7','{"id":"71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798230667.72}');
INSERT INTO "aggregates" VALUES('a68bcc60-a558-4d08-82cc-ff3a0ee86caa','{"id":"a68bcc60-a558-4d08-82cc-ff3a0ee86caa","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798230667.72}');
INSERT INTO "aggregates" VALUES('dc13f2c9-4347-459d-93f7-95991a2f0ee2','{"id":"dc13f2c9-4347-459d-93f7-95991a2f0ee2","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798230667.72}');
INSERT INTO "aggregates" VALUES('ef127438-f624-4331-bb86-6df3c8eea5b2','{"id":"ef127438-f624-4331-bb86-6df3c8eea5b2","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798230667.72}');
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
INSERT INTO "change_log" VALUES(1,4237473040948512313,0,'[["secrets","database-id",{"id":"database-id","value":"224ad2217ab6b78d0876310fb8c12907"}],["secrets","opaque-id-key",{"id":"opaque-id-key","value":"663a000571f938ff0cd55a9e50236860"}]]');
INSERT INTO "change_log" VALUES(2,8494526076562732399,4237473040948512313,'[["sequences","Token",{"id":"Token","last":6}],["tokens","053c63eb-885b-43fe-9050-c3b560255943",{"id":"053c63eb-885b-43fe-9050-c3b560255943","number":1,"name":"reader","digest":"88fd6a63df0e2086b9543fca8fb805f4bb5dec00fe0b35ba89dcaecfce7bb5f9","project":"acme","role":"reader","created_at":1798230667.694}],["tokens","7ef1a645-f201-4a59-a355-1aec32f34ae9",{"id":"7ef1a645-f201-4a59-a355-1aec32f34ae9","number":2,"name":"member","digest":"8110eebb0387fcd9054632eb45a9882cbf5cef46c12388f138726b63adf0508b","project":"acme","role":"member","created_at":1798230667.694}],["tokens","d3584233-8cbb-4f13-a8cf-37542c0aa53f",{"id":"d3584233-8cbb-4f13-a8cf-37542c0aa53f","number":3,"name":"service","digest":"96180d18f9dd419a9132cdf70fd38adcc6a69e9f8eb21723bdad1881b7b143a0","project":"acme","role":"service","created_at":1798230667.694}],["tokens","e278429d-6443-4576-a2ca-33e3c9a8b67c",{"id":"e278429d-6443-4576-a2ca-33e3c9a8b67c","number":4,"name":"admin","digest":"df6cd0116d5caa3222abd8106d1174e6ac43ed23b8d05c5355e2114432eab3f3","project":"acme","role":"admin","created_at":1798230667.694}],["tokens","85b940e0-9441-4844-8602-364dc8b0bd1d",{"id":"85b940e0-9441-4844-8602-364dc8b0bd1d","number":5,"name":"stranger","digest":"39261e4c92b166ae1dfd7ce26638bbc77061eeeb7ecc8097bbb9da59cadbfdab","project":"bolt","role":"member","created_at":1798230667.694}],["tokens","f6b5a379-b350-490a-b84a-1d8f98225178",{"id":"f6b5a379-b350-490a-b84a-1d8f98225178","number":6,"name":"spare","digest":"2f6ecaa88162eef759978133411da5eea96ca3de016535c83933aa96c11fca01","project":"bolt","role":"member","created_at":1798230667.694}]]');
INSERT INTO "change_log" VALUES(3,77093683120772664,8494526076562732399,'[["sequences","Provider",{"id":"Provider","last":3}],["sequences","Aggregate",{"id":"Aggregate","last":4}],["sequences","Flavor",{"id":"Flavor","last":2}],["sequences","Group",{"id":"Group","last":1}],["sequences","audit",{"id":"audit","last":1}],["aggregates","a68bcc60-a558-4d08-82cc-ff3a0ee86caa",{"id":"a68bcc60-a558-4d08-82cc-ff3a0ee86caa","number":1,"name":"rack=r0","metadata":{"rack":"r0"},"created_at":1798230667.72}],["aggregates","dc13f2c9-4347-459d-93f7-95991a2f0ee2",{"id":"dc13f2c9-4347-459d-93f7-95991a2f0ee2","number":2,"name":"tier=a","metadata":{"tier":"a"},"created_at":1798230667.72}],["aggregates","ef127438-f624-4331-bb86-6df3c8eea5b2",{"id":"ef127438-f624-4331-bb86-6df3c8eea5b2","number":3,"name":"rack=r1","metadata":{"rack":"r1"},"created_at":1798230667.72}],["aggregates","71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7",{"id":"71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7","number":4,"name":"rack=r2","metadata":{"rack":"r2"},"created_at":1798230667.72}],["providers","0ea8ff32-c1f0-4801-b795-22b2eb45fa1b",{"id":"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b","number":1,"name":"r0h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["dc13f2c9-4347-459d-93f7-95991a2f0ee2","a68bcc60-a558-4d08-82cc-ff3a0ee86caa"],"created_at":1798230667.72,"updated_at":1798230667.72}],["providers","b3f82ac1-9463-4903-98bc-ea62d1dfdf85",{"id":"b3f82ac1-9463-4903-98bc-ea62d1dfdf85","number":2,"name":"r1h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ef127438-f624-4331-bb86-6df3c8eea5b2","dc13f2c9-4347-459d-93f7-95991a2f0ee2"],"created_at":1798230667.72,"updated_at":1798230667.72}],["providers","abb44e85-3d5c-40d6-b389-1c69e847e085",{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","number":3,"name":"r2h0","generation":1,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7"],"created_at":1798230667.72,"updated_at":1798230667.72}],["flavors","02a634e4-f7e4-4147-a170-181d9fcbe4c5",{"id":"02a634e4-f7e4-4147-a170-181d9fcbe4c5","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798230667.72}],["flavors","dfbe400f-7125-4e8c-983c-ea20043c7466",{"id":"dfbe400f-7125-4e8c-983c-ea20043c7466","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798230667.72}],["scopes","rack",{"id":"rack"}],["server_groups","d5dacbb4-602e-4313-b7b9-ee51ce7a7943",{"id":"d5dacbb4-602e-4313-b7b9-ee51ce7a7943","number":1,"name":"secret-group","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798230667.72}]]');
INSERT INTO "change_log" VALUES(4,7573413382421259365,77093683120772664,'[["sequences","Server",{"id":"Server","last":1}],["sequences","decisions",{"id":"decisions","last":1}],["sequences","events",{"id":"events","last":1}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":1}],["sequences","audit",{"id":"audit","last":2}],["memberships","096150eb-28e9-4c27-b621-ecf9750fbb76",{"id":"096150eb-28e9-4c27-b621-ecf9750fbb76","group":"d5dacbb4-602e-4313-b7b9-ee51ce7a7943"}],["servers","096150eb-28e9-4c27-b621-ecf9750fbb76",{"id":"096150eb-28e9-4c27-b621-ecf9750fbb76","number":1,"project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","allocations":{"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"02a634e4-f7e4-4147-a170-181d9fcbe4c5","metadata":{"note":"x"},"created_at":1798230667.75}],["providers","0ea8ff32-c1f0-4801-b795-22b2eb45fa1b",{"id":"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b","number":1,"name":"r0h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["dc13f2c9-4347-459d-93f7-95991a2f0ee2","a68bcc60-a558-4d08-82cc-ff3a0ee86caa"],"created_at":1798230667.72,"updated_at":1798230667.75}]]');
INSERT INTO "change_log" VALUES(5,3431989340003368902,7573413382421259365,'[["sequences","Image",{"id":"Image","last":1}],["sequences","audit",{"id":"audit","last":3}],["images","896bd08b-79bc-4458-8ec9-bbbeaac527e8",{"id":"896bd08b-79bc-4458-8ec9-bbbeaac527e8","number":1,"name":"spare","created_at":1798230667.813,"updated_at":1798230667.813}]]');
INSERT INTO "change_log" VALUES(6,5860496143162746256,3431989340003368902,'[["sequences","Aggregate",{"id":"Aggregate","last":5}],["sequences","audit",{"id":"audit","last":4}],["aggregates","65cdd942-ac86-4032-8d70-91512463ad48",{"id":"65cdd942-ac86-4032-8d70-91512463ad48","number":5,"name":"spare","created_at":1798230667.822}]]');
INSERT INTO "change_log" VALUES(7,48715301594825161,5860496143162746256,'[["sequences","audit",{"id":"audit","last":5}],["flavors","dfbe400f-7125-4e8c-983c-ea20043c7466",{"id":"dfbe400f-7125-4e8c-983c-ea20043c7466","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"specs":[["note","x"]]},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798230667.72,"updated_at":1798230667.83}]]');
INSERT INTO "change_log" VALUES(8,71382069386985294,48715301594825161,'[["sequences","audit",{"id":"audit","last":6}],["host_facts","abb44e85-3d5c-40d6-b389-1c69e847e085",{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}]]');
INSERT INTO "change_log" VALUES(9,2773198932305390074,71382069386985294,'[["sequences","audit",{"id":"audit","last":7}],["custom_traits","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","created_at":1798230667.876}]]');
INSERT INTO "change_log" VALUES(10,3276686787318984818,2773198932305390074,'[["sequences","CustomClass",{"id":"CustomClass","last":1}],["sequences","audit",{"id":"audit","last":8}],["custom_classes","CUSTOM_SPARE",{"id":"CUSTOM_SPARE","number":1,"created_at":1798230667.889}]]');
INSERT INTO "change_log" VALUES(11,7230921589879896458,3276686787318984818,'[["sequences","Server",{"id":"Server","last":2}],["sequences","audit",{"id":"audit","last":9}],["servers","09a374a9-148a-4c11-8019-0aeb83f79fce",{"id":"09a374a9-148a-4c11-8019-0aeb83f79fce","number":2,"project":"p","user":"u","allocations":{"b3f82ac1-9463-4903-98bc-ea62d1dfdf85":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798230667.918,"updated_at":1798230667.918}],["providers","b3f82ac1-9463-4903-98bc-ea62d1dfdf85",{"id":"b3f82ac1-9463-4903-98bc-ea62d1dfdf85","number":2,"name":"r1h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ef127438-f624-4331-bb86-6df3c8eea5b2","dc13f2c9-4347-459d-93f7-95991a2f0ee2"],"created_at":1798230667.72,"updated_at":1798230667.918}]]');
INSERT INTO "change_log" VALUES(12,642642656392409970,7230921589879896458,'[["sequences","PlanStatus",{"id":"PlanStatus","last":1}],["sequences","audit",{"id":"audit","last":10}],["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230667.929}]]');
INSERT INTO "change_log" VALUES(13,6948512207524856867,642642656392409970,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230669.004}]]');
INSERT INTO "change_log" VALUES(14,5578443070867489165,6948512207524856867,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230670.048}]]');
INSERT INTO "change_log" VALUES(15,4478122131478687848,5578443070867489165,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230671.084}]]');
INSERT INTO "change_log" VALUES(16,1448215530814862483,4478122131478687848,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230672.122}]]');
INSERT INTO "change_log" VALUES(17,5534141232610314640,1448215530814862483,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230673.178}]]');
INSERT INTO "change_log" VALUES(18,1562125401307405507,5534141232610314640,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230674.24}]]');
INSERT INTO "change_log" VALUES(19,4481424895500515489,1562125401307405507,'[["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"planning","created_at":1798230667.929,"updated_at":1798230675.295}]]');
INSERT INTO "change_log" VALUES(20,8858100454765262301,4481424895500515489,'[["plan_texts","1",{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"096150eb-28e9-4c27-b621-ecf9750fbb76\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}},\"how\":\"live\"}],\"group\":null,\"after\":[],\"wave\":null,\"emptied\":null,\"planned\":[]}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1,\"after\":0,\"bound\":0},{\"name\":\"highest load of the others, %\",\"before\":13,\"after\":25,\"bound\":null}],\"left\":[],\"ended\":\"optimal\",\"seconds\":8.36,\"unverified\":[],\"warnings\":[\"After this drain, the fleet has no room for the loss of r1h0. `berth capacity --if-lost host` then gives the details.\"],\"loads\":[{\"name\":\"r0h0\",\"before\":13,\"after\":0},{\"name\":\"r1h0\",\"before\":13,\"after\":25}],\"disables\":[\"r0h0\"]}"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"ready","steps":1,"created_at":1798230667.929,"updated_at":1798230676.36}]]');
INSERT INTO "change_log" VALUES(21,8720802809606494016,8858100454765262301,'[["sequences","Server",{"id":"Server","last":3}],["sequences","audit",{"id":"audit","last":11}],["providers","0ea8ff32-c1f0-4801-b795-22b2eb45fa1b",{"id":"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["dc13f2c9-4347-459d-93f7-95991a2f0ee2","a68bcc60-a558-4d08-82cc-ff3a0ee86caa"],"disabled_reason":"Drained by plan 1.","created_at":1798230667.72,"updated_at":1798230676.52}],["providers","b3f82ac1-9463-4903-98bc-ea62d1dfdf85",{"id":"b3f82ac1-9463-4903-98bc-ea62d1dfdf85","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ef127438-f624-4331-bb86-6df3c8eea5b2","dc13f2c9-4347-459d-93f7-95991a2f0ee2"],"created_at":1798230667.72,"updated_at":1798230676.52}],["servers","45005bdf-023a-56a9-9237-ec0c480abade",{"id":"45005bdf-023a-56a9-9237-ec0c480abade","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"b3f82ac1-9463-4903-98bc-ea62d1dfdf85":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798230676.52}],["migrations","45005bdf-023a-56a9-9237-ec0c480abade",{"id":"45005bdf-023a-56a9-9237-ec0c480abade","server":"096150eb-28e9-4c27-b621-ecf9750fbb76"}],["plans","1",{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"applying","steps":1,"begun_at":1798230676.52,"awaited":{"096150eb-28e9-4c27-b621-ecf9750fbb76":{"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b":{"VCPU":1}}},"created_at":1798230667.929,"updated_at":1798230676.52}]]');
INSERT INTO "change_log" VALUES(22,4648946955599490775,8720802809606494016,'[["sequences","Provider",{"id":"Provider","last":6}],["sequences","Aggregate",{"id":"Aggregate","last":6}],["sequences","Group",{"id":"Group","last":2}],["sequences","audit",{"id":"audit","last":12}],["custom_traits","CUSTOM_GOLD",{"id":"CUSTOM_GOLD","created_at":1798230676.565}],["aggregates","03095dad-5495-49ef-b6a1-cc8ff57afa53",{"id":"03095dad-5495-49ef-b6a1-cc8ff57afa53","number":6,"name":"affinity_zone=zöne 🙂","metadata":{"affinity_zone":"zöne 🙂"},"created_at":1798230676.565}],["providers","91519b4b-a4ce-4d87-90d2-a05387488944",{"id":"91519b4b-a4ce-4d87-90d2-a05387488944","number":4,"name":"tree","generation":1,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["HW_CPU_X86_AVX2","CUSTOM_GOLD"],"aggregates":["03095dad-5495-49ef-b6a1-cc8ff57afa53"],"created_at":1798230676.565,"updated_at":1798230676.565}],["providers","2c72445f-4cb8-4e15-8623-88f70c20478f",{"id":"2c72445f-4cb8-4e15-8623-88f70c20478f","number":5,"name":"numa0","parent":"91519b4b-a4ce-4d87-90d2-a05387488944","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798230676.565,"updated_at":1798230676.565}],["providers","614a1621-a779-46af-bc9e-0bc6bc812740",{"id":"614a1621-a779-46af-bc9e-0bc6bc812740","number":6,"name":"numa1","parent":"91519b4b-a4ce-4d87-90d2-a05387488944","generation":1,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798230676.565,"updated_at":1798230676.565}],["server_groups","9db9f505-2f26-4157-83f7-318be20cc20e",{"id":"9db9f505-2f26-4157-83f7-318be20cc20e","number":2,"name":"near","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798230676.565}]]');
INSERT INTO "change_log" VALUES(23,5826509419958258142,4648946955599490775,'[["sequences","Server",{"id":"Server","last":4}],["sequences","decisions",{"id":"decisions","last":2}],["sequences","events",{"id":"events","last":2}],["sequences","events:822b33ad87c148a0a20a5ba7cd5ebcaa",{"id":"events:822b33ad87c148a0a20a5ba7cd5ebcaa","last":2}],["sequences","Receipt",{"id":"Receipt","last":1}],["sequences","audit",{"id":"audit","last":13}],["memberships","3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122",{"id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","group":"9db9f505-2f26-4157-83f7-318be20cc20e","partition":"0"}],["servers","3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122",{"id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","number":4,"project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","allocations":{"91519b4b-a4ce-4d87-90d2-a05387488944":{"MEMORY_MB":512},"2c72445f-4cb8-4e15-8623-88f70c20478f":{"VCPU":2},"614a1621-a779-46af-bc9e-0bc6bc812740":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["HW_CPU_X86_SSE","CUSTOM_GOLD"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798230676.575}],["providers","91519b4b-a4ce-4d87-90d2-a05387488944",{"id":"91519b4b-a4ce-4d87-90d2-a05387488944","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["HW_CPU_X86_AVX2","CUSTOM_GOLD"],"aggregates":["03095dad-5495-49ef-b6a1-cc8ff57afa53"],"created_at":1798230676.565,"updated_at":1798230676.575}],["providers","2c72445f-4cb8-4e15-8623-88f70c20478f",{"id":"2c72445f-4cb8-4e15-8623-88f70c20478f","number":5,"name":"numa0","parent":"91519b4b-a4ce-4d87-90d2-a05387488944","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798230676.565,"updated_at":1798230676.575}],["providers","614a1621-a779-46af-bc9e-0bc6bc812740",{"id":"614a1621-a779-46af-bc9e-0bc6bc812740","number":6,"name":"numa1","parent":"91519b4b-a4ce-4d87-90d2-a05387488944","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798230676.565,"updated_at":1798230676.575}],["receipts","ffd0c6e8eeccb408bfb82ebad973ed2b",{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122"],"decision":"2","created_at":1798230676.575}]]');
INSERT INTO "change_log" VALUES(24,2601235465266379145,5826509419958258142,'[["sequences","decisions",{"id":"decisions","last":3}]]');
INSERT INTO "change_log" VALUES(25,8396136990530517374,2601235465266379145,'[["sequences","Provider",{"id":"Provider","last":7}],["sequences","Server",{"id":"Server","last":5}],["sequences","audit",{"id":"audit","last":14}],["providers","ed199ef4-0111-4998-bb28-0b0c53b622d4",{"id":"ed199ef4-0111-4998-bb28-0b0c53b622d4","number":7,"name":"pins","generation":2,"inventories":{"PCPU":{"total":16},"MEMORY_MB":{"total":32768},"VCPU":{"total":4,"allocation_ratio":4.0}},"traits":["HW_CPU_HYPERTHREADING"],"aggregates":[],"created_at":1798230676.699,"updated_at":1798230676.699}],["numa_layouts","ed199ef4-0111-4998-bb28-0b0c53b622d4",{"id":"ed199ef4-0111-4998-bb28-0b0c53b622d4","nodes":[{"node":0,"memory_mb":16384,"dedicated":[[0,1],[2,3],[4,5],[6,7]],"shared":[90,91],"huge_pages":{"1048576":4}},{"node":1,"memory_mb":16384,"dedicated":[[100,101],[102,103],[104,105],[106,107]],"shared":[190,191],"huge_pages":{"1048576":4}}]}],["spare_scopes","host",{"id":"host"}],["servers","20904803-2bf3-5e2d-9e45-2117abaca4d8",{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","number":5,"project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","allocations":{"ed199ef4-0111-4998-bb28-0b0c53b622d4":{"MEMORY_MB":1024,"PCPU":2}},"name":"found","demand":{"resources":{"MEMORY_MB":1024,"PCPU":2},"traits":{"required":[],"forbidden":[]},"specs":[["hw:cpu_policy","dedicated"],["hw:mem_page_size","1GB"]],"numa":{"cells":[{"memory_mb":1024,"dedicated":[0,1]}],"page_size":1048576}},"created_at":1798230676.699,"cpu_traits":["HW_CPU_X86_AVX2"],"power":"paused"}],["pinnings","20904803-2bf3-5e2d-9e45-2117abaca4d8",{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","host":"ed199ef4-0111-4998-bb28-0b0c53b622d4","cells":[{"node":0,"memory_mb":1024,"page_size_kb":1048576,"pins":[[0,0],[1,1]]}]}],["memberships","20904803-2bf3-5e2d-9e45-2117abaca4d8",{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","group":"9db9f505-2f26-4157-83f7-318be20cc20e","more_groups":["d5dacbb4-602e-4313-b7b9-ee51ce7a7943"]}]]');
INSERT INTO "change_log" VALUES(26,7059839836608556196,8396136990530517374,'[["sequences","audit",{"id":"audit","last":15}],["sources","cloud",{"id":"cloud","read_at":1798230676.815}]]');
INSERT INTO "change_log" VALUES(27,678204254847373560,7059839836608556196,'[["sequences","audit",{"id":"audit","last":16}],["nova_config","nova",{"id":"nova","settings":{"enabled_filters":["ComputeFilter"]}}]]');
INSERT INTO "change_log" VALUES(28,2461759415305384972,678204254847373560,'[["sequences","audit",{"id":"audit","last":17}],["quotas","bolt",{"id":"bolt","resources":{"VCPU":100}}]]');
INSERT INTO "change_log" VALUES(29,286980750716628620,2461759415305384972,'[["sequences","audit",{"id":"audit","last":18}],["tenant_labels","rack",{"id":"rack"}],["tenant_labels","availability_zone",{"id":"availability_zone"}]]');
INSERT INTO "change_log" VALUES(30,9048594106583841325,286980750716628620,'[["sequences","audit",{"id":"audit","last":19}],["providers","abb44e85-3d5c-40d6-b389-1c69e847e085",{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7"],"disabled_reason":"A fan.","created_at":1798230667.72,"updated_at":1798230676.99}]]');
INSERT INTO "change_log" VALUES(31,5554388221680269656,9048594106583841325,'[["outages","abb44e85-3d5c-40d6-b389-1c69e847e085",{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","since":1798230677.012}]]');
CREATE TABLE custom_classes (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_classes" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","number":1,"created_at":1798230667.889}');
CREATE TABLE custom_traits (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "custom_traits" VALUES('CUSTOM_GOLD','{"id":"CUSTOM_GOLD","created_at":1798230676.565}');
INSERT INTO "custom_traits" VALUES('CUSTOM_SPARE','{"id":"CUSTOM_SPARE","created_at":1798230667.876}');
CREATE TABLE flavors (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "flavors" VALUES('02a634e4-f7e4-4147-a170-181d9fcbe4c5','{"id":"02a634e4-f7e4-4147-a170-181d9fcbe4c5","number":1,"name":"used","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]}},"created_at":1798230667.72}');
INSERT INTO "flavors" VALUES('dfbe400f-7125-4e8c-983c-ea20043c7466','{"id":"dfbe400f-7125-4e8c-983c-ea20043c7466","number":2,"name":"spare","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"specs":[["note","x"]]},"extra":{"nova":{"vcpus":1,"specs":{"note":"x"}}},"created_at":1798230667.72,"updated_at":1798230667.83}');
CREATE TABLE head (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "head" VALUES(1,31,5554388221680269656);
CREATE TABLE heartbeats (
	host VARCHAR(255) NOT NULL, 
	due BIGINT NOT NULL, 
	period INTEGER NOT NULL, 
	PRIMARY KEY (host)
);
INSERT INTO "heartbeats" VALUES('abb44e85-3d5c-40d6-b389-1c69e847e085',1798230707008,30000);
CREATE TABLE host_facts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "host_facts" VALUES('abb44e85-3d5c-40d6-b389-1c69e847e085','{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","cpu_info":{"arch":"x86_64","model":null,"vendor":null,"features":["sse"],"topology":{}}}');
CREATE TABLE images (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "images" VALUES('896bd08b-79bc-4458-8ec9-bbbeaac527e8','{"id":"896bd08b-79bc-4458-8ec9-bbbeaac527e8","number":1,"name":"spare","created_at":1798230667.813,"updated_at":1798230667.813}');
CREATE TABLE journal (
	journal VARCHAR(32) NOT NULL, 
	number BIGINT NOT NULL, 
	project VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (journal, number)
);
INSERT INTO "journal" VALUES('audit',1,'acme','{"number":1,"at":"2026-12-25T20:31:07.720000Z","request_id":"req-dc94a621-e7e5-438b-8d98-2ac6e45723b1","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/fleet","changed":11,"changes":[{"action":"created","kind":"Aggregate","id":"a68bcc60-a558-4d08-82cc-ff3a0ee86caa","name":"rack=r0","fields":[]},{"action":"created","kind":"Aggregate","id":"dc13f2c9-4347-459d-93f7-95991a2f0ee2","name":"tier=a","fields":[]},{"action":"created","kind":"Aggregate","id":"ef127438-f624-4331-bb86-6df3c8eea5b2","name":"rack=r1","fields":[]},{"action":"created","kind":"Aggregate","id":"71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7","name":"rack=r2","fields":[]},{"action":"created","kind":"Provider","id":"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b","name":"r0h0","fields":[]},{"action":"created","kind":"Provider","id":"b3f82ac1-9463-4903-98bc-ea62d1dfdf85","name":"r1h0","fields":[]},{"action":"created","kind":"Provider","id":"abb44e85-3d5c-40d6-b389-1c69e847e085","name":"r2h0","fields":[]},{"action":"created","kind":"Flavor","id":"02a634e4-f7e4-4147-a170-181d9fcbe4c5","name":"used","fields":[]},{"action":"created","kind":"Flavor","id":"dfbe400f-7125-4e8c-983c-ea20043c7466","name":"spare","fields":[]},{"action":"created","kind":"Scope","id":"rack","name":null,"fields":[]},{"action":"created","kind":"Group","id":"d5dacbb4-602e-4313-b7b9-ee51ce7a7943","name":"secret-group","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',1,'acme','{"id":"1","at":"2026-12-25T20:31:07.750000Z","action":"place","project":"acme","name":"secret-server","strategy":"balanced","servers":["096150eb-28e9-4c27-b621-ecf9750fbb76"],"choices":[{"host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"hosts":3,"reasons":[{"filter":"labels","removed":1,"message":"1 lacks the label tier=a"}],"scores":[{"host":"r0h0","score":-1.06},{"host":"r1h0","score":-1.06}],"unverified":[]}],"refusal":null,"external":null,"request":{"name":"secret-server","flavor":"used","labels":{"tier":"a"},"group":"secret-group","metadata":{"note":"x"}}}');
INSERT INTO "journal" VALUES('events',1,'acme','{"number":1,"at":"2026-12-25T20:31:07.750000Z","type":"booked","server":{"id":"096150eb-28e9-4c27-b621-ecf9750fbb76","name":"secret-server","host":"r0h0","allocations":{"r0h0":{"VCPU":1}},"project":"acme","origin":"berth","flavor":"used","group":"secret-group","group_id":"d5dacbb4-602e-4313-b7b9-ee51ce7a7943","partition":null,"metadata":{"note":"x"},"created_at":"2026-12-25T20:31:07.750000Z","lost_traits":[],"groups":["secret-group"],"power":"running","cpu_traits":null,"numa":[]},"former_host":null,"previous":0}');
INSERT INTO "journal" VALUES('audit',2,'acme','{"number":2,"at":"2026-12-25T20:31:07.750000Z","request_id":"req-e949ae93-a3e3-40d8-8f09-cc1a827b998a","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"096150eb-28e9-4c27-b621-ecf9750fbb76","name":null,"fields":[]},{"action":"created","kind":"Server","id":"096150eb-28e9-4c27-b621-ecf9750fbb76","name":"secret-server","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',3,'acme','{"number":3,"at":"2026-12-25T20:31:07.813000Z","request_id":"req-304b523a-f102-4220-8e56-97bb159973a0","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /image/v2/images","changed":1,"changes":[{"action":"created","kind":"Image","id":"896bd08b-79bc-4458-8ec9-bbbeaac527e8","name":"spare","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',4,'acme','{"number":4,"at":"2026-12-25T20:31:07.822000Z","request_id":"req-a65ebcd9-3cae-4e11-8785-b4e65fd1d78b","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /v2.1/os-aggregates","changed":1,"changes":[{"action":"created","kind":"Aggregate","id":"65cdd942-ac86-4032-8d70-91512463ad48","name":"spare","fields":[]}]}');
INSERT INTO "journal" VALUES('audit',5,'acme','{"number":5,"at":"2026-12-25T20:31:07.830000Z","request_id":"req-2cbe6ca4-80f5-414f-8999-4b3ba99a993f","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /v2.1/flavors/dfbe400f-7125-4e8c-983c-ea20043c7466/os-extra_specs","changed":1,"changes":[{"action":"updated","kind":"Flavor","id":"dfbe400f-7125-4e8c-983c-ea20043c7466","name":"spare","fields":["demand","extra"]}]}');
INSERT INTO "journal" VALUES('audit',6,'acme','{"number":6,"at":"2026-12-25T20:31:07.848000Z","request_id":"req-6e6abb2e-c09e-4be0-8332-219772e55bdf","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /berth/v1/hosts/r2h0/facts","changed":1,"changes":[{"action":"created","kind":"HostFacts","id":"abb44e85-3d5c-40d6-b389-1c69e847e085","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',7,'acme','{"number":7,"at":"2026-12-25T20:31:07.876000Z","request_id":"req-24e6d4d0-3f8a-46af-8a1c-253bfa01b3e5","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /traits/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',8,'acme','{"number":8,"at":"2026-12-25T20:31:07.889000Z","request_id":"req-6e77d767-3bc5-4cad-852d-84baa27ab7db","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /resource_classes/CUSTOM_SPARE","changed":1,"changes":[{"action":"created","kind":"CustomClass","id":"CUSTOM_SPARE","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',9,'acme','{"number":9,"at":"2026-12-25T20:31:07.918000Z","request_id":"req-5864aa36-68a6-4a0b-83ed-11b2b5af01cf","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /allocations/09a374a9-148a-4c11-8019-0aeb83f79fce","changed":1,"changes":[{"action":"created","kind":"Server","id":"09a374a9-148a-4c11-8019-0aeb83f79fce","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',10,'acme','{"number":10,"at":"2026-12-25T20:31:07.929000Z","request_id":"req-eae5124f-ecaf-4c21-82b4-f7393fc37877","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/plans","changed":2,"changes":[{"action":"created","kind":"PlanText","id":"1","name":null,"fields":[]},{"action":"created","kind":"PlanStatus","id":"1","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',11,'acme','{"number":11,"at":"2026-12-25T20:31:16.520000Z","request_id":"req-031659da-84fd-4d27-80ea-78a9ffc1b812","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/plans/1/begin","changed":4,"changes":[{"action":"updated","kind":"Provider","id":"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b","name":"r0h0","fields":["traits","disabled_reason"]},{"action":"created","kind":"Server","id":"45005bdf-023a-56a9-9237-ec0c480abade","name":"moving secret-server","fields":[]},{"action":"created","kind":"Migration","id":"45005bdf-023a-56a9-9237-ec0c480abade","name":null,"fields":[]},{"action":"updated","kind":"PlanStatus","id":"1","name":null,"fields":["state","begun_at","awaited"]}]}');
INSERT INTO "journal" VALUES('audit',12,'acme','{"number":12,"at":"2026-12-25T20:31:16.565000Z","request_id":"req-868a46a0-1dbc-43fe-8195-30a7e97944a6","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/fleet","changed":6,"changes":[{"action":"created","kind":"CustomTrait","id":"CUSTOM_GOLD","name":null,"fields":[]},{"action":"created","kind":"Aggregate","id":"03095dad-5495-49ef-b6a1-cc8ff57afa53","name":"affinity_zone=zöne 🙂","fields":[]},{"action":"created","kind":"Provider","id":"91519b4b-a4ce-4d87-90d2-a05387488944","name":"tree","fields":[]},{"action":"created","kind":"Provider","id":"2c72445f-4cb8-4e15-8623-88f70c20478f","name":"numa0","fields":[]},{"action":"created","kind":"Provider","id":"614a1621-a779-46af-bc9e-0bc6bc812740","name":"numa1","fields":[]},{"action":"created","kind":"Group","id":"9db9f505-2f26-4157-83f7-318be20cc20e","name":"near","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',2,'acme','{"id":"2","at":"2026-12-25T20:31:16.575000Z","action":"place","project":"acme","name":"keyed","strategy":"balanced","servers":["3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122"],"choices":[{"host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"traits","removed":2,"message":"2 lack HW_CPU_X86_AVX2"}],"scores":[{"host":"tree","score":-8.66742}],"unverified":[]}],"refusal":null,"external":null,"request":{"name":"keyed","resources":{"MEMORY_MB":512},"traits":["HW_CPU_X86_AVX2","!CUSTOM_SPARE","in:CUSTOM_GOLD,HW_CPU_X86_SSE"],"parts":[{"resources":{"VCPU":2}},{"resources":{"VCPU":2}}],"group":"near","partition":"0"}}');
INSERT INTO "journal" VALUES('events',2,'acme','{"number":2,"at":"2026-12-25T20:31:16.575000Z","type":"booked","server":{"id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","name":"keyed","host":"tree","allocations":{"tree":{"MEMORY_MB":512},"numa0":{"VCPU":2},"numa1":{"VCPU":2}},"project":"acme","origin":"berth","flavor":null,"group":"near","group_id":"9db9f505-2f26-4157-83f7-318be20cc20e","partition":"0","metadata":{},"created_at":"2026-12-25T20:31:16.575000Z","lost_traits":[],"groups":["near"],"power":"running","cpu_traits":null,"numa":[]},"former_host":null,"previous":1}');
INSERT INTO "journal" VALUES('audit',13,'acme','{"number":13,"at":"2026-12-25T20:31:16.575000Z","request_id":"req-c60472fa-9c9f-41f0-86a4-a22684df647d","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/servers","changed":2,"changes":[{"action":"created","kind":"Membership","id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","name":null,"fields":[]},{"action":"created","kind":"Server","id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","name":"keyed","fields":[]}]}');
INSERT INTO "journal" VALUES('decisions',3,'acme','{"id":"3","at":"2026-12-25T20:31:16.670000Z","action":"place","project":"acme","name":"refused","strategy":"balanced","servers":[],"choices":[],"refusal":{"cause":"capacity","message":"4 hosts: 1 is disabled, 3 lack VCPU. Nearest: tree is 989 VCPU short.","hosts":4,"reasons":[{"filter":"disabled","removed":1,"message":"1 is disabled"},{"filter":"capacity","removed":3,"message":"3 lack VCPU"}],"nearest":[{"host":"tree","message":"is 989 VCPU short"},{"host":"r2h0","message":"is 991 VCPU short"},{"host":"r1h0","message":"is 993 VCPU short"}],"fitted":0},"external":null,"request":{"name":"refused","resources":{"VCPU":999}}}');
INSERT INTO "journal" VALUES('audit',14,'acme','{"number":14,"at":"2026-12-25T20:31:16.699000Z","request_id":"req-c9d8632c-ec54-4271-8877-c6240a3c38d0","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/fleet","changed":6,"changes":[{"action":"created","kind":"Provider","id":"ed199ef4-0111-4998-bb28-0b0c53b622d4","name":"pins","fields":[]},{"action":"created","kind":"NumaLayout","id":"ed199ef4-0111-4998-bb28-0b0c53b622d4","name":null,"fields":[]},{"action":"created","kind":"SpareScope","id":"host","name":null,"fields":[]},{"action":"created","kind":"Server","id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","name":"found","fields":[]},{"action":"created","kind":"Pinning","id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","name":null,"fields":[]},{"action":"created","kind":"Membership","id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',15,'acme','{"number":15,"at":"2026-12-25T20:31:16.815000Z","request_id":"req-e83aa30d-b5eb-46d3-8b11-bddf19b8ceef","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/sources/cloud","changed":1,"changes":[{"action":"created","kind":"Source","id":"cloud","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',16,'acme','{"number":16,"at":"2026-12-25T20:31:16.830000Z","request_id":"req-b5b6411f-3d53-415a-8ec0-7e524b20a3e2","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /berth/v1/nova/settings","changed":1,"changes":[{"action":"created","kind":"NovaConfig","id":"nova","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',17,'acme','{"number":17,"at":"2026-12-25T20:31:16.856000Z","request_id":"req-31185896-ad68-4b84-85d6-36b29c217d60","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /berth/v1/quotas/bolt","changed":1,"changes":[{"action":"created","kind":"Quota","id":"bolt","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',18,'acme','{"number":18,"at":"2026-12-25T20:31:16.868000Z","request_id":"req-eb43c56f-e342-48e6-88d8-714087aa49a6","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"PUT /berth/v1/tenant-labels","changed":2,"changes":[{"action":"created","kind":"TenantLabel","id":"rack","name":null,"fields":[]},{"action":"created","kind":"TenantLabel","id":"availability_zone","name":null,"fields":[]}]}');
INSERT INTO "journal" VALUES('audit',19,'acme','{"number":19,"at":"2026-12-25T20:31:16.990000Z","request_id":"req-a2036eb8-0149-4778-8345-1fe04221f8c0","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","project":"acme","request":"POST /berth/v1/hosts/r2h0/disable","changed":1,"changes":[{"action":"updated","kind":"Provider","id":"abb44e85-3d5c-40d6-b389-1c69e847e085","name":"r2h0","fields":["traits","disabled_reason"]}]}');
CREATE TABLE load_history (
	shard INTEGER NOT NULL, 
	day INTEGER NOT NULL, 
	body BLOB NOT NULL, 
	PRIMARY KEY (shard, day)
);
INSERT INTO "load_history" VALUES(244,20812,X'5485C57EAB31267494D22E6B00000000003E000000000000000000000000000000000000000000000000000000000000000000000000000000000000003D000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000005802000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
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
INSERT INTO "memberships" VALUES('096150eb-28e9-4c27-b621-ecf9750fbb76','{"id":"096150eb-28e9-4c27-b621-ecf9750fbb76","group":"d5dacbb4-602e-4313-b7b9-ee51ce7a7943"}');
INSERT INTO "memberships" VALUES('20904803-2bf3-5e2d-9e45-2117abaca4d8','{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","group":"9db9f505-2f26-4157-83f7-318be20cc20e","more_groups":["d5dacbb4-602e-4313-b7b9-ee51ce7a7943"]}');
INSERT INTO "memberships" VALUES('3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122','{"id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","group":"9db9f505-2f26-4157-83f7-318be20cc20e","partition":"0"}');
CREATE TABLE migrations (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "migrations" VALUES('45005bdf-023a-56a9-9237-ec0c480abade','{"id":"45005bdf-023a-56a9-9237-ec0c480abade","server":"096150eb-28e9-4c27-b621-ecf9750fbb76"}');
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
INSERT INTO "numa_layouts" VALUES('ed199ef4-0111-4998-bb28-0b0c53b622d4','{"id":"ed199ef4-0111-4998-bb28-0b0c53b622d4","nodes":[{"node":0,"memory_mb":16384,"dedicated":[[0,1],[2,3],[4,5],[6,7]],"shared":[90,91],"huge_pages":{"1048576":4}},{"node":1,"memory_mb":16384,"dedicated":[[100,101],[102,103],[104,105],[106,107]],"shared":[190,191],"huge_pages":{"1048576":4}}]}');
CREATE TABLE outages (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "outages" VALUES('abb44e85-3d5c-40d6-b389-1c69e847e085','{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","since":1798230677.012}');
CREATE TABLE pinnings (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "pinnings" VALUES('20904803-2bf3-5e2d-9e45-2117abaca4d8','{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","host":"ed199ef4-0111-4998-bb28-0b0c53b622d4","cells":[{"node":0,"memory_mb":1024,"page_size_kb":1048576,"pins":[[0,0],[1,1]]}]}');
CREATE TABLE plan_texts (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plan_texts" VALUES('1','{"id":"1","goal":"{\"kind\":\"drain\",\"names\":[\"r0h0\"]}","plan":"{\"steps\":[{\"moves\":[{\"server\":\"096150eb-28e9-4c27-b621-ecf9750fbb76\",\"name\":\"secret-server\",\"origin\":\"berth\",\"source\":\"r0h0\",\"target\":\"r1h0\",\"allocations\":{\"r1h0\":{\"VCPU\":1}},\"how\":\"live\"}],\"group\":null,\"after\":[],\"wave\":null,\"emptied\":null,\"planned\":[]}],\"figures\":[{\"name\":\"servers on the drained hosts\",\"before\":1,\"after\":0,\"bound\":0},{\"name\":\"highest load of the others, %\",\"before\":13,\"after\":25,\"bound\":null}],\"left\":[],\"ended\":\"optimal\",\"seconds\":8.36,\"unverified\":[],\"warnings\":[\"After this drain, the fleet has no room for the loss of r1h0. `berth capacity --if-lost host` then gives the details.\"],\"loads\":[{\"name\":\"r0h0\",\"before\":13,\"after\":0},{\"name\":\"r1h0\",\"before\":13,\"after\":25}],\"disables\":[\"r0h0\"]}"}');
CREATE TABLE plans (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "plans" VALUES('1','{"id":"1","number":1,"kind":"drain","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","state":"applying","steps":1,"begun_at":1798230676.52,"awaited":{"096150eb-28e9-4c27-b621-ecf9750fbb76":{"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b":{"VCPU":1}}},"created_at":1798230667.929,"updated_at":1798230676.52}');
CREATE TABLE providers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "providers" VALUES('0ea8ff32-c1f0-4801-b795-22b2eb45fa1b','{"id":"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b","number":1,"name":"r0h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["dc13f2c9-4347-459d-93f7-95991a2f0ee2","a68bcc60-a558-4d08-82cc-ff3a0ee86caa"],"disabled_reason":"Drained by plan 1.","created_at":1798230667.72,"updated_at":1798230676.52}');
INSERT INTO "providers" VALUES('2c72445f-4cb8-4e15-8623-88f70c20478f','{"id":"2c72445f-4cb8-4e15-8623-88f70c20478f","number":5,"name":"numa0","parent":"91519b4b-a4ce-4d87-90d2-a05387488944","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798230676.565,"updated_at":1798230676.575}');
INSERT INTO "providers" VALUES('614a1621-a779-46af-bc9e-0bc6bc812740','{"id":"614a1621-a779-46af-bc9e-0bc6bc812740","number":6,"name":"numa1","parent":"91519b4b-a4ce-4d87-90d2-a05387488944","generation":2,"inventories":{"VCPU":{"total":8,"allocation_ratio":1.5}},"traits":[],"created_at":1798230676.565,"updated_at":1798230676.575}');
INSERT INTO "providers" VALUES('91519b4b-a4ce-4d87-90d2-a05387488944','{"id":"91519b4b-a4ce-4d87-90d2-a05387488944","number":4,"name":"tree","generation":2,"inventories":{"MEMORY_MB":{"total":4096,"reserved":512,"min_unit":256,"step_size":256,"allocation_ratio":1.0}},"traits":["HW_CPU_X86_AVX2","CUSTOM_GOLD"],"aggregates":["03095dad-5495-49ef-b6a1-cc8ff57afa53"],"created_at":1798230676.565,"updated_at":1798230676.575}');
INSERT INTO "providers" VALUES('abb44e85-3d5c-40d6-b389-1c69e847e085','{"id":"abb44e85-3d5c-40d6-b389-1c69e847e085","number":3,"name":"r2h0","generation":2,"inventories":{"VCPU":{"total":8}},"traits":["COMPUTE_STATUS_DISABLED"],"aggregates":["71290bb3-8c4f-4e59-a4e1-eb2c69ea44f7"],"disabled_reason":"A fan.","created_at":1798230667.72,"updated_at":1798230676.99}');
INSERT INTO "providers" VALUES('b3f82ac1-9463-4903-98bc-ea62d1dfdf85','{"id":"b3f82ac1-9463-4903-98bc-ea62d1dfdf85","number":2,"name":"r1h0","generation":3,"inventories":{"VCPU":{"total":8}},"traits":[],"aggregates":["ef127438-f624-4331-bb86-6df3c8eea5b2","dc13f2c9-4347-459d-93f7-95991a2f0ee2"],"created_at":1798230667.72,"updated_at":1798230676.52}');
INSERT INTO "providers" VALUES('ed199ef4-0111-4998-bb28-0b0c53b622d4','{"id":"ed199ef4-0111-4998-bb28-0b0c53b622d4","number":7,"name":"pins","generation":2,"inventories":{"PCPU":{"total":16},"MEMORY_MB":{"total":32768},"VCPU":{"total":4,"allocation_ratio":4.0}},"traits":["HW_CPU_HYPERTHREADING"],"aggregates":[],"created_at":1798230676.699,"updated_at":1798230676.699}');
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
INSERT INTO "receipts" VALUES('ffd0c6e8eeccb408bfb82ebad973ed2b','{"id":"ffd0c6e8eeccb408bfb82ebad973ed2b","number":1,"digest":"b4d149290e11ffc0166a1e930715784c","servers":["3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122"],"decision":"2","created_at":1798230676.575}');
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
INSERT INTO "secrets" VALUES('database-id','{"id":"database-id","value":"224ad2217ab6b78d0876310fb8c12907"}');
INSERT INTO "secrets" VALUES('opaque-id-key','{"id":"opaque-id-key","value":"663a000571f938ff0cd55a9e50236860"}');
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
INSERT INTO "server_groups" VALUES('9db9f505-2f26-4157-83f7-318be20cc20e','{"id":"9db9f505-2f26-4157-83f7-318be20cc20e","number":2,"name":"near","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","rules":[{"policy":"soft-affinity","scope":"affinity_zone"},{"policy":"anti-affinity","max":2,"partitioned":false}],"created_at":1798230676.565}');
INSERT INTO "server_groups" VALUES('d5dacbb4-602e-4313-b7b9-ee51ce7a7943','{"id":"d5dacbb4-602e-4313-b7b9-ee51ce7a7943","number":1,"name":"secret-group","project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","rules":[{"policy":"anti-affinity","scope":"rack"}],"created_at":1798230667.72}');
CREATE TABLE servers (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "servers" VALUES('096150eb-28e9-4c27-b621-ecf9750fbb76','{"id":"096150eb-28e9-4c27-b621-ecf9750fbb76","number":1,"project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","allocations":{"0ea8ff32-c1f0-4801-b795-22b2eb45fa1b":{"VCPU":1}},"name":"secret-server","demand":{"resources":{"VCPU":1},"traits":{"required":[],"forbidden":[]},"labels":[{"key":"tier","values":["a"]}]},"flavor":"02a634e4-f7e4-4147-a170-181d9fcbe4c5","metadata":{"note":"x"},"created_at":1798230667.75}');
INSERT INTO "servers" VALUES('09a374a9-148a-4c11-8019-0aeb83f79fce','{"id":"09a374a9-148a-4c11-8019-0aeb83f79fce","number":2,"project":"p","user":"u","allocations":{"b3f82ac1-9463-4903-98bc-ea62d1dfdf85":{"VCPU":1}},"origin":"placement","consumer_type":"INSTANCE","created_at":1798230667.918,"updated_at":1798230667.918}');
INSERT INTO "servers" VALUES('20904803-2bf3-5e2d-9e45-2117abaca4d8','{"id":"20904803-2bf3-5e2d-9e45-2117abaca4d8","number":5,"project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","allocations":{"ed199ef4-0111-4998-bb28-0b0c53b622d4":{"MEMORY_MB":1024,"PCPU":2}},"name":"found","demand":{"resources":{"MEMORY_MB":1024,"PCPU":2},"traits":{"required":[],"forbidden":[]},"specs":[["hw:cpu_policy","dedicated"],["hw:mem_page_size","1GB"]],"numa":{"cells":[{"memory_mb":1024,"dedicated":[0,1]}],"page_size":1048576}},"created_at":1798230676.699,"cpu_traits":["HW_CPU_X86_AVX2"],"power":"paused"}');
INSERT INTO "servers" VALUES('3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122','{"id":"3f52dcce-2b86-4d5c-bfb4-45fe9f3cb122","number":4,"project":"acme","user":"e278429d-6443-4576-a2ca-33e3c9a8b67c","allocations":{"91519b4b-a4ce-4d87-90d2-a05387488944":{"MEMORY_MB":512},"2c72445f-4cb8-4e15-8623-88f70c20478f":{"VCPU":2},"614a1621-a779-46af-bc9e-0bc6bc812740":{"VCPU":2}},"name":"keyed","demand":{"resources":{"MEMORY_MB":512},"traits":{"required":["HW_CPU_X86_AVX2"],"forbidden":["CUSTOM_SPARE"],"any_of":[["HW_CPU_X86_SSE","CUSTOM_GOLD"]]},"parts":[{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}},{"resources":{"VCPU":2},"traits":{"required":[],"forbidden":[]}}]},"created_at":1798230676.575}');
INSERT INTO "servers" VALUES('45005bdf-023a-56a9-9237-ec0c480abade','{"id":"45005bdf-023a-56a9-9237-ec0c480abade","number":3,"project":"berth-plans","user":"berth-plans","allocations":{"b3f82ac1-9463-4903-98bc-ea62d1dfdf85":{"VCPU":1}},"name":"moving secret-server","consumer_type":"MIGRATION","created_at":1798230676.52}');
CREATE TABLE sources (
	id VARCHAR(255) NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (id)
)
 WITHOUT ROWID

;
INSERT INTO "sources" VALUES('cloud','{"id":"cloud","read_at":1798230676.815}');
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
INSERT INTO "tokens" VALUES('053c63eb-885b-43fe-9050-c3b560255943','{"id":"053c63eb-885b-43fe-9050-c3b560255943","number":1,"name":"reader","digest":"88fd6a63df0e2086b9543fca8fb805f4bb5dec00fe0b35ba89dcaecfce7bb5f9","project":"acme","role":"reader","created_at":1798230667.694}');
INSERT INTO "tokens" VALUES('7ef1a645-f201-4a59-a355-1aec32f34ae9','{"id":"7ef1a645-f201-4a59-a355-1aec32f34ae9","number":2,"name":"member","digest":"8110eebb0387fcd9054632eb45a9882cbf5cef46c12388f138726b63adf0508b","project":"acme","role":"member","created_at":1798230667.694}');
INSERT INTO "tokens" VALUES('85b940e0-9441-4844-8602-364dc8b0bd1d','{"id":"85b940e0-9441-4844-8602-364dc8b0bd1d","number":5,"name":"stranger","digest":"39261e4c92b166ae1dfd7ce26638bbc77061eeeb7ecc8097bbb9da59cadbfdab","project":"bolt","role":"member","created_at":1798230667.694}');
INSERT INTO "tokens" VALUES('d3584233-8cbb-4f13-a8cf-37542c0aa53f','{"id":"d3584233-8cbb-4f13-a8cf-37542c0aa53f","number":3,"name":"service","digest":"96180d18f9dd419a9132cdf70fd38adcc6a69e9f8eb21723bdad1881b7b143a0","project":"acme","role":"service","created_at":1798230667.694}');
INSERT INTO "tokens" VALUES('e278429d-6443-4576-a2ca-33e3c9a8b67c','{"id":"e278429d-6443-4576-a2ca-33e3c9a8b67c","number":4,"name":"admin","digest":"df6cd0116d5caa3222abd8106d1174e6ac43ed23b8d05c5355e2114432eab3f3","project":"acme","role":"admin","created_at":1798230667.694}');
INSERT INTO "tokens" VALUES('f6b5a379-b350-490a-b84a-1d8f98225178','{"id":"f6b5a379-b350-490a-b84a-1d8f98225178","number":6,"name":"spare","digest":"2f6ecaa88162eef759978133411da5eea96ca3de016535c83933aa96c11fca01","project":"bolt","role":"member","created_at":1798230667.694}');
CREATE TABLE turns (
	job VARCHAR(255) NOT NULL, 
	holder VARCHAR(255) NOT NULL, 
	ends BIGINT NOT NULL, 
	PRIMARY KEY (job)
);
CREATE INDEX journal_by_project ON journal (journal, project, number);
CREATE INDEX heartbeats_by_due ON heartbeats (due);
COMMIT;
