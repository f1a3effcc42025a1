// Statements about whole databases, and about replication between them.
#pragma once

struct Node;

namespace dsms::api {

// Stops the worker of a database that the statement drops, renames, moves or copies.
void make_way_for(const Node* statement);

// A publication FOR ALL TABLES includes the extension's own, whose rows make no sense in another database.
void unsubscribe_own_tables();

}  // namespace dsms::api
