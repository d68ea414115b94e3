"""Problems in other programs' formats: tables, arrays and Cassandra's."""
