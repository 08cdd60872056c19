"""The label audit and the queries, against cleanlab and graphlearning."""
