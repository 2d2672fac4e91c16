"""The formula DAG that programs and formulas are brought into, and rewrites of formulas."""
