"""ZooGen: a captioned data set of animal motion, from artists' clips and a synthesiser."""
