"""The HET score: normalisation, classifiers, SHAP weights and the fitted model."""
